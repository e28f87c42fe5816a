"""Half the Poisson deviance, for counts and rates."""

from libc.math cimport sqrt

from ..data.params cimport POISSON
from .formulas cimport explained_deviance
from .means cimport Deviance


cdef class Poisson(Deviance):
    def __init__(self):
        self.formula, self.degree = POISSON, 1

    def check_targets(self, double least, double most):
        self.check_least(least)
        if most == 0:
            raise ValueError("Sum of y is not positive, which is necessary for Poisson regression.")

    def check_least(self, double least):
        if least < 0:
            raise ValueError(
                f"Some value(s) of y are negative, such as {least}, which is not allowed for "
                "Poisson regression."
            )

    cdef double explained(self, double weight, double total, double mean) noexcept nogil:
        return explained_deviance(total, weight * mean)

    cdef double deviation(self, double mean) noexcept nogil:
        return sqrt(mean)
