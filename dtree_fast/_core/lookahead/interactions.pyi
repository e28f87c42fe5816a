import numpy as np
from numpy.typing import NDArray

from .cuts import BinSplit
from .nodes import TrialNode
from .trials import Trials

def interacting_split(
    trials: Trials,
    node: TrialNode,
    targets: NDArray[np.float64],
    most_work: float,
    regroups_levels: bool,
) -> BinSplit | None: ...
