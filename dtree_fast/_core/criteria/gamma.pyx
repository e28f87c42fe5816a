"""Half the gamma deviance, for positive amounts whose spread grows with their size, such as claims."""

from libc.float cimport DBL_MIN
from libc.math cimport log, log1p

from .means cimport Deviance


cdef class Gamma(Deviance):
    def __init__(self):
        self.degree = 0

    def check_least(self, double least):
        if least <= 0:
            raise ValueError(
                f"y holds {least}, but criterion='gamma' needs positive targets. Leave such rows out, "
                "or use criterion='poisson', which allows zeros."
            )

    cdef double explained(self, double weight, double total, double mean) noexcept nogil:
        cdef double own_mean = total / weight, excess = (own_mean - mean) / mean
        if abs(excess) < 1e-4:  # The series, since the difference below would be mostly rounding.
            return weight * excess * excess * (1 / 2. - excess * (1 / 3. - excess * (1 / 4. - excess / 5)))
        if abs(excess) < 0.5:
            return weight * (excess - log1p(excess))
        return weight * (excess - log(max(own_mean, DBL_MIN)) + log(mean))

    cdef double deviation(self, double mean) noexcept nogil:
        return mean
