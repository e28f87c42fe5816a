"""Which of a model's classes or outputs an argument such as `target_class` names."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._data.schema import Schema

_CLASSES_LISTED = 20


def plain_labels(labels: Any) -> list[Any]:
    """An array's items as Python's types. Times stay NumPy's, as they might become integers."""
    return list(labels) if labels.dtype.kind in "Mm" else labels.tolist()


def class_index(
    schema: Schema, label: Any, parameter: str = "target_class", output: int | None = None
) -> int | None:
    """The position of a label in `classes_`, or None for no label.

    A model with several outputs is refused unless `output` chooses one.
    """
    if label is None:
        return None
    if schema.classes is None:
        raise ValueError(f"{parameter} needs a classifier, and this model is a regressor.")
    if output is None and (count := len(schema.classes)) > 1:
        raise ValueError(f"{parameter} needs a model with one output, and this one has {count}.")
    labels = plain_labels(schema.classes[output or 0])
    if getattr(label, "ndim", 0) or label not in labels:
        more = f" and {n:,} more" if (n := len(labels) - _CLASSES_LISTED) > 0 else ""
        raise ValueError(
            f"{parameter} must be one of the classes {labels[:_CLASSES_LISTED]}{more}. "
            f"Got {label!r}."
        )
    return labels.index(label)


def output_index(schema: Schema, output: Any, names: Sequence[str] = ()) -> int:
    """The position of an output, given by that position or by its target's name.

    `names` stand in for targets that had none.
    """
    every, names = range(len(schema.n_classes)), schema.target_names or names
    if output in names:
        return names.index(output)
    if output not in every:
        raise ValueError(f"output must be one of {[*every, *names]}. Got {output!r}.")
    return int(output)
