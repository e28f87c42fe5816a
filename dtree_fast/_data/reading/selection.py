"""Which column is which: names, their match at predict, and `categorical_features`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from numbers import Integral
from typing import Any

import numpy as np

from ..._utils.plurals import counted
from .columns import Role


def names_of(labels: Sequence[Any]) -> tuple[str, ...] | None:
    """A frame's column names. As in scikit-learn, labels that are all numbers are no names."""
    types = set(map(type, labels))
    if types == {str}:
        return tuple(labels)
    if any(issubclass(kind, tuple) for kind in types):  # A MultiIndex.
        labels = [" / ".join(map(str, x)) if isinstance(x, tuple) else x for x in labels]
        types = {str}
    return tuple(map(str, labels)) if any(issubclass(t, str) for t in types) else None


def refuse_duplicates(names: Sequence[str], needed: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        counts = Counter(names)
        for name in needed:
            if counts[name] > 1:
                raise ValueError(
                    f"Column {name!r} is duplicated: X has {counts[name]} columns of that name. "
                    "Rename or drop all but one."
                )


def _listed(names: Sequence[Any]) -> str:
    more = f" and {len(names) - 10:,} more" if len(names) > 10 else ""
    return ", ".join(map(repr, names[:10])) + more


def suggestion(name: str, names: Sequence[str]) -> str:
    spellings = {other.casefold(): other for other in names[:10_000]}
    close = get_close_matches(name.casefold(), spellings, n=1, cutoff=0.8)
    return f" Is {spellings[close[0]]!r} meant to be {name!r}?" if close else ""


def positions_of(needed: tuple[str, ...], names: tuple[str, ...]) -> list[int]:
    """Where each of the model's columns stands among `names`."""
    refuse_duplicates(names, needed)
    positions = {name: position for position, name in enumerate(names)}
    if absent := [name for name in needed if name not in positions]:
        known = set(needed)
        extra = [name for name in names if name not in known]
        raise ValueError(
            "The feature names should match those that were passed during fit. X lacks the "
            f"column{'s' * (len(absent) > 1)} {_listed(absent)}, and has {_listed(names)}."
            f"{suggestion(absent[0], extra)} Add or rename what is missing."
        )
    return [positions[name] for name in needed]


def roles_of(
    categorical_features: Any, n_columns: int, names: tuple[str, ...] | None
) -> tuple[Role, set[int]]:
    """The role of most columns, and the columns that are nominal whatever their type."""
    if categorical_features is None:
        return "ordered", set()
    if isinstance(categorical_features, str):
        if categorical_features not in _ROLES:
            raise ValueError(
                f"categorical_features must be one of {_listed(list(_ROLES))}, None or a list. "
                f"Got {categorical_features!r} instead."
            )
        return _ROLES[categorical_features], set()
    items = categorical_features
    items = np.atleast_1d(items).tolist() if hasattr(items, "__array__") else list(items)
    if items and all(isinstance(item, (bool, np.bool_)) for item in items):
        if len(items) != n_columns:
            raise ValueError(
                f"categorical_features is a boolean mask of "
                f"{counted(len(items), 'entry', 'entries')}, but X has "
                f"{counted(n_columns, 'column')}."
            )
        return "ordered", set(np.flatnonzero(items).tolist())
    positions = {name: position for position, name in enumerate(names or ())}
    return "ordered", {_position(item, n_columns, positions) for item in items}


_ROLES: dict[str, Role] = {"auto": "auto", "all": "nominal", "from_dtype": "from_dtype"}


def _position(item: Any, n_columns: int, positions: dict[str, int]) -> int:
    if isinstance(item, str):
        if item in positions:
            return positions[item]
        if not positions:
            raise ValueError(
                f"categorical_features names {item!r}, but X has no column names. Give indices "
                "or a boolean mask, or pass a data frame."
            )
        names = list(positions)
        raise ValueError(
            f"categorical_features names {item!r}, which is not a column of X. The columns are "
            f"{_listed(names)}.{suggestion(item, names)}"
        )
    if not isinstance(item, Integral) or isinstance(item, bool):
        raise ValueError(
            f"categorical_features must hold names, indices or only booleans, but holds {item!r}."
        )
    if not 0 <= int(item) < n_columns:
        raise ValueError(
            f"categorical_features holds the index {item}, but X has columns 0 to {n_columns - 1}."
        )
    return int(item)
