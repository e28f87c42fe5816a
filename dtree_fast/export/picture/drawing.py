"""A picture of the tree: SVG, an interactive page, PNG or PDF."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from importlib.resources import files
from math import inf, sqrt
from operator import attrgetter
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from ..._utils import parameters as allow
from ..._utils.files import replace_file
from .._arguments import OPTIONAL_COUNT, check_arguments
from .._wording import Wording
from ..explanation import LEVELS_SHOWN, Explanations
from . import _scene
from ._layout import GAP, lay_out
from ._node_boxes import NodeRenderer

_ALLOWED = {"max_depth": OPTIONAL_COUNT, "decimals": OPTIONAL_COUNT, "row": [allow.whole_number(0)]}
_NOTEBOOK_NODES = 150  # A notebook shows the top of a larger tree.
_SMALL_PAGE, _PAGE_NODES = 40, 20  # A larger tree opens with so many nodes unfolded.
_PAGE_FIELDS = (
    "node",
    "parent",
    "depth",
    "width",
    "height",
    "caption_height",
    "edge_width",
    "edge_colour",
)
_POINTS_PER_INCH = 72
# A PNG has two pixels a point, or fewer if it would pass the limits of Cairo or of most viewers.
_LONGEST_SIDE, _MOST_PIXELS = 32_000, 80e6
_LONGEST_PAGE = 199  # In inches. PDF readers stop at 200, which is 14,400 points.
_TOOLTIP_LEVELS = 200


class Drawing:
    """A picture of a tree, which shows itself in a notebook. `draw` makes one."""

    def __init__(
        self, words: Wording, max_depth: float, rows: Explanations | None, row: int
    ) -> None:
        self._renderer, self._tree, self._max_depth = NodeRenderer(words), words.tree, max_depth
        self._rows, self._row = rows, row

    def __repr__(self) -> str:
        return f"<Drawing of {self._tree!r}: save it as .svg, .html, .png or .pdf>"

    def _scene(self, max_depth: float) -> _scene.Scene:
        lit: set[int] = set()
        for way in [] if self._rows is None else self._rows[self._row].paths:
            node = way.node
            while node >= 0 and node not in lit:
                lit.add(node)
                node = self._tree.parent.item(node)
        return _scene.Scene(self._renderer.boxes(max_depth), self._renderer.legend(), lit)

    def _depth_within(self, n_nodes: int) -> int:
        """The last depth down to which the tree has at most so many nodes."""
        return int((np.bincount(self._tree.depth).cumsum() <= n_nodes).sum()) - 1

    def _repr_svg_(self) -> str:
        is_chosen = self._max_depth < inf
        return self._scene(
            self._max_depth if is_chosen else self._depth_within(_NOTEBOOK_NODES)
        ).svg()

    def to_svg(self) -> str:
        """Return the picture as SVG text."""
        return self._scene(self._max_depth).svg()

    def to_html(self) -> str:
        """Return a page that needs no network, with folding, zoom and the chosen rows' paths."""
        boxes = self._renderer.boxes(self._max_depth)
        legend, legend_width = self._renderer.legend()
        is_small, places = len(boxes) <= _SMALL_PAGE, lay_out(boxes)
        fields_of = attrgetter(*_PAGE_FIELDS)
        data = {
            "fields": ("x", "y", "markup", *_PAGE_FIELDS),
            "nodes": [
                [*(round(v, 1) for v in places[box.node]), _scene.svg_box(box), *fields_of(box)]
                for box in boxes
            ],
            "gap": GAP,
            "bend": _scene.BEND,
            "openDepth": self._depth_within(_SMALL_PAGE if is_small else _PAGE_NODES),
            "rows": [
                [[self._shown_end(way.node) for way in row.paths], repr(row)]
                for row in self._rows or ()
            ],
            "row": self._row,
        }
        page, style, script = (
            files(__package__).joinpath(f"page.{kind}").read_text("utf-8")
            for kind in ("html", "css", "js")
        )
        return Template(page).substitute(
            style=style,
            script=script,
            fonts=_scene.FONTS,
            legend=_scene.svg_shapes(legend),
            legend_width=round(legend_width),
            # No "<" is left that could end the script element.
            data=json.dumps(data, ensure_ascii=False, separators=",:").replace("<", "\\u003c"),  # type: ignore[arg-type]
        )

    def _shown_end(self, node: int) -> int:
        while self._tree.depth.item(node) > self._max_depth:
            node = self._tree.parent.item(node)
        return node

    def _printed(self, kind: str) -> bytes:
        advice = "Or save as .svg or .html, which need neither."
        try:
            import graphviz
        except ImportError as error:
            raise ImportError(
                f'Saving as {kind} needs the graphviz extra (pip install ".[graphviz]") and the '
                f"Graphviz programs. {advice}"
            ) from error
        scene = self._scene(self._max_depth)
        scale, longest, area = 1.0, max(scene.width, scene.height), scene.width * scene.height
        if kind == "png":
            scale = min(2.0, _LONGEST_SIDE / longest, sqrt(_MOST_PIXELS / area))
        try:
            source = scene.dot(
                _POINTS_PER_INCH * scale, _LONGEST_PAGE if kind == "pdf" else longest
            ).encode()
            return graphviz.pipe("neato", kind, source, neato_no_op=2, quiet=True)
        except graphviz.ExecutableNotFound as error:
            raise RuntimeError(
                f"Saving as {kind} needs the Graphviz programs on PATH, beside the graphviz extra. "
                f"Install them, as with 'apt install graphviz' or 'brew install graphviz'. {advice}"
            ) from error

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the picture to a file.

        Parameters
        ----------
        path : str or path
            Its ending chooses the format: .svg, .html, or with Graphviz .png and .pdf.
        """
        kind = Path(path).suffix.lower().removeprefix(".")
        if kind in ("png", "pdf"):
            content = self._printed(kind)
        elif kind in ("svg", "html", "htm"):
            content = (self.to_svg() if kind == "svg" else self.to_html()).encode()
        else:
            raise ValueError(f"The path must end in .svg, .html, .png or .pdf. Got {str(path)!r}.")
        replace_file(path, content)


def draw(
    model: Any,
    X: Any = None,
    *,
    row: int = 0,
    max_depth: int | None = None,
    feature_names: Iterable[str] | None = None,
    class_names: Iterable[Any] | None = None,
    decimals: int | None = None,
    show_missing: bool | None = None,
) -> Drawing:
    """Draw a tree: class mix or spread on the nodes, conditions and shares of rows on the edges.

    Parameters
    ----------
    model : fitted dtree_fast estimator
    X : table of shape (n_rows, n_features), optional
        Rows whose paths can be lit up. An html page holds the explanation of each, values included.
    row : int, default=0
        The position in X of the row that is lit at first.
    max_depth : int, optional
        Leave out deeper nodes. Without it, files hold the whole tree and a notebook shows the top.
    feature_names, class_names : list of str, optional
        Names to use in place of the training data's. Classes are in the order of `classes_`.
    decimals : int, optional
        Round thresholds between computed values, as far as they still divide the training rows
        rightly. By default they are exact, as in rules and reasons.
    show_missing : bool or None, default=None
        Whether to say where missing values go. None does so for columns that had some in fit.

    Returns
    -------
    Drawing
        It shows itself in a notebook, and has `save`, `to_svg` and `to_html`.

    Examples
    --------
    >>> from dtree_fast import DecisionTreeClassifier, draw
    >>> model = DecisionTreeClassifier().fit([[25], [55]], ["young", "old"])
    >>> "≤ 40" in draw(model).to_svg()
    True
    """
    check_arguments("draw", locals(), _ALLOWED)
    limit = inf if max_depth is None else max_depth
    words = Wording(
        model,
        feature_names,
        class_names,
        decimals=decimals,
        max_depth=limit,
        max_levels=_TOOLTIP_LEVELS,
        show_missing=show_missing,
    )
    rows = None
    if X is not None:
        reason_words = Wording(model, words.feature_names, class_names, max_levels=LEVELS_SHOWN)
        rows = Explanations(model, X, reason_words)
    if row and row >= len(rows or ()):
        raise ValueError(f"row={row} is not a position in X, which has {len(rows or ())} rows.")
    return Drawing(words, limit, rows, int(row))
