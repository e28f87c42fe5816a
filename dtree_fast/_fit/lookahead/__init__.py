"""Look-ahead: a plan for a better small tree than the greedy one.

`planning.py` runs the steps. `features.py` and `terms.py` reduce the table and the targets to what
trial trees need. `search.py` chooses which trials to grow, within the work that `budget.py` allows.
`verdict.py` compares the real tree of the resulting plan with the greedy one.
"""

from .planning import check_limits, search_plan
from .verdict import is_better

__all__ = ["check_limits", "is_better", "search_plan"]
