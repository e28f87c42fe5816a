import numpy as np
from numpy.typing import NDArray

from .criterion import Criterion

class ClassCriterion(Criterion):
    def impurities(
        self, weights: NDArray[np.float64], sizes: NDArray[np.intp]
    ) -> NDArray[np.float64]: ...

class Gini(ClassCriterion): ...
class Entropy(ClassCriterion): ...
