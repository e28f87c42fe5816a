"""The Cython kernels. They release the GIL and know nothing of estimators or data frames."""
