# Each gain's formula. A cost is weight × impurity, and a gain is a fall in cost.

from libc.math cimport M_LOG2E, log, log1p, log2

from ..data.params cimport GINI, Formula
from ..support.lanes cimport Lanes

ctypedef fused real:  # One number, or one for each of several columns.
    double
    Lanes


cdef inline double x_log_x(double x) noexcept nogil:
    return x * log2(x) if x > 0 else 0.0


cdef inline double class_term(Formula formula, double weight) noexcept nogil:
    return weight * weight if formula == GINI else x_log_x(weight)


cdef inline double class_cost(
    Formula formula, double major, double others, double other_terms
) noexcept nogil:
    """The cost of one class beside others, whose `class_term`s sum to `other_terms`.

    The node's heaviest class is kept apart, so that it cannot swamp classes 1e-30 times lighter.
    """
    cdef double weight = major + others
    if others <= 0:
        return 0.0
    if formula == GINI:
        return (2 * major * others + (others * others - other_terms)) / weight
    if others * 16 > major:
        return x_log_x(weight) - x_log_x(major) - other_terms
    return major * log1p(others / major) * M_LOG2E + others * log2(weight) - other_terms


cdef inline real counted_entropy(real whole_term, real major_term, real other_terms) noexcept nogil:
    """The cost in bits, from n log n of a set of rows, of its heaviest class and of the others."""
    return whole_term - major_term - other_terms


cdef inline double explained_squares(double weight, double residual_sum) noexcept nogil:
    """How much lower the squared error of some rows is about their own mean than the node's."""
    return residual_sum * (residual_sum / weight)


cdef inline real squared_gain(real excess, real weight, double total) noexcept nogil:
    """The fall in squared error at a cut, one side of which has this weight and this sum of residuals.

    Gini is the squared error of each class as a 0/1 target, summed over the classes.
    """
    return excess * total * (excess / (weight * (total - weight)))


cdef inline real counted_squared_gain(
    real excess_squared, const double* reciprocals, Py_ssize_t weight, Py_ssize_t total
) noexcept nogil:
    """The same for whole weights, without a division."""
    return excess_squared * (reciprocals[weight] + reciprocals[total - weight])


cdef inline double explained_deviance(double observed, double expected) noexcept nogil:
    """As `explained_squares` for half the Poisson deviance, from their sum and the sum expected."""
    cdef double excess = observed - expected
    if observed <= 0:
        return expected
    if abs(excess) < 0.5 * expected:
        return observed * log1p(excess / expected) - excess
    return observed * log(min(max(observed / expected, 1e-300), 1e300)) - excess


cdef inline double least_reaching(double limit) noexcept nogil:
    """The least sum of weights that meets a limit, allowing for the rounding of the sum."""
    return limit * (1 - 1e-13)


cdef inline bint reaches(double amount, double limit) noexcept nogil:
    return amount >= least_reaching(limit)
