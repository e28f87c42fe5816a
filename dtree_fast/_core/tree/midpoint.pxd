# Where a threshold lies between two neighbouring values.

from libc.stdint cimport int64_t
from libc.string cimport memcpy


cdef extern from * nogil:
    """
    static const double POWERS_OF_TEN[] = {1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11,
        1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};  /* All that are exact. */
    """
    const double* POWERS_OF_TEN


cdef inline double decimal_scale(double size, int n_digits) noexcept nogil:
    """The power of ten that gives `size` so many digits before the point."""
    cdef int64_t bits
    memcpy(&bits, &size, 8)
    cdef int exponent = (bits >> 52 & 0x7FF) - 1022
    cdef int power = min(max(n_digits - (exponent * 1233 >> 12), 1), 22)  # 1233 / 4096 is log10(2).
    return POWERS_OF_TEN[power - (size * POWERS_OF_TEN[power] >= POWERS_OF_TEN[n_digits])]


cdef inline double rounded(double number) noexcept nogil:
    """To a whole number, without a library call, if it is below 2**51."""
    return (number + 6755399441055744.0) - 6755399441055744.0


cdef inline double midpoint(double low, double high) noexcept nogil:
    """A threshold with low <= t < high, without overflow.

    Halfway between the floats 0.1 and 0.7 lies just below the float 0.4, which a reader expects
    to go left. So between two short decimals, the threshold is at least the decimal halfway.
    """
    cdef bint is_single = <float>low == low and <float>high == high
    cdef double scale = decimal_scale(max(-low, high), 5 if is_single else 12)
    cdef double low_digits = rounded(low * scale), high_digits = rounded(high * scale)
    cdef double middle = low / 2 + high / 2, decimal
    # A quick test that rules out most numbers of many digits.
    if abs(low * scale - low_digits) + abs(high * scale - high_digits) < 0.02:
        decimal = (low_digits / 2 + high_digits / 2) / scale
        if low_digits / scale == low and high_digits / scale == high:
            middle = decimal
        elif is_single and <float>(low_digits / scale) == low and <float>(high_digits / scale) == high:
            middle = max(middle, decimal, <double><float>decimal)
    return middle if low <= middle < high else low
