"""Each column's part in each prediction."""

from ._contributions import Contributions, contributions

__all__ = ["Contributions", "contributions"]
