"""What a picture shows for each node, as boxes and labels around the node's top centre."""

from __future__ import annotations

from functools import cached_property
from math import inf
from typing import NamedTuple

import numpy as np

from ..._tabular import display_width
from .._digits import brief, percent
from .._splits import Branch
from .._wording import Wording

# Okabe and Ito's colours, which stay apart for colour-blind readers, then some of Paul Tol's.
PALETTE = (
    *("#E69F00", "#0072B2", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#332288"),
    *("#882255", "#999933", "#44AA99", "#777777"),
)
INK, MUTED, RULE, TRACK, WHITE = "#1F2933", "#52606D", "#B8C2CC", "#E4E7EB", "#FFFFFF"
_SCALE = PALETTE[1]
LINE = 14  # The height of a line of small text.
_PADDING, _BAR, _LEAST_WIDTH = 9, 9, 96
_TITLE_CELLS, _EDGE_CELLS, _EDGE_LINES, _OUTPUTS_SHOWN = 30, 24, 3, 4
_LONGEST_LINE = 38  # Room for a timestamp with its fraction and zone.


class Rectangle(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    fill: str
    outline: str | None = None  # An outlined box has round corners.


class Label(NamedTuple):
    x: float  # The centre of the text.
    y: float
    text: str
    size: int = 11
    colour: str = MUTED
    is_bold: bool = False
    is_flush_left: bool = False  # Within its guessed width.

    @property
    def width(self) -> float:
        """A generous guess, since the reader's fonts are unknown."""
        wide = display_width(self.text) - len(self.text)
        broad = sum(map(str.isupper, self.text)) + sum(map(self.text.count, "mwMW%@"))
        ems = wide + (len(self.text) - wide) * 0.56 + broad * 0.2
        return ems * self.size * (1.08 if self.is_bold else 1)


Shape = Rectangle | Label


class NodeBox(NamedTuple):
    node: int
    parent: int
    depth: int
    shapes: list[Shape]
    width: float  # With the caption.
    height: float
    caption_height: float  # The condition of the edge into the node stands above it.
    edge_width: float
    edge_colour: str
    hint: str


def tint(colour: str, strength: float) -> str:
    """A colour mixed with white."""
    channels = (round(255 + (c - 255) * strength) for c in bytes.fromhex(colour[1:]))
    return "#" + bytes(channels).hex()


def _clipped(text: str, cells: int) -> str:
    if display_width(text) <= cells:
        return text
    text = text[:cells]
    while display_width(text) >= cells:
        text = text[:-1]
    return text + "…"


def _wrapped(text: str) -> list[str]:
    """A condition on a few short lines, with a count of the levels that do not fit."""
    first, *items = text.split(", ")
    lines = [first]
    for index, item in enumerate(items):
        if display_width(lines[-1]) + display_width(item) + 2 <= _EDGE_CELLS:
            lines[-1] += f", {item}"
        elif len(lines) < _EDGE_LINES - 1 or index == len(items) - 1:
            lines[-1:] = [lines[-1] + ",", item]
        else:
            lines.append(f"and {len(items) - index:,} more")
            break
    return [_clipped(line, _LONGEST_LINE) for line in lines]


def _unnamed(before: str, after: str) -> str:
    """A condition for an edge, whose node has named the column."""
    for written, shown in [("<= ", "≤ "), (">= ", "≥ "), ("!= ", "not "), ("= ", ""), ("is ", "")]:
        if after.startswith(written):
            after = shown + after.removeprefix(written)
            break
    else:
        if after.startswith(("in {", "not in {")):
            after = "none of " * after.startswith("not") + after.partition("{")[2][:-1]
    if before:
        bound, sign = before.rstrip().rsplit(" ", 1)
        return f"{'>' if sign == '<' else '≥'} {bound}, {after}"
    return after


class NodeRenderer:
    """Makes the boxes of one model."""

    def __init__(self, words: Wording) -> None:
        self.words, self.tree = words, words.tree
        self._outputs = range(min(self.tree.n_outputs, _OUTPUTS_SHOWN))

    def boxes(self, max_depth: float = inf) -> list[NodeBox]:
        """The boxes down to a depth, each before those below it and to its right."""
        boxes = [self._box(0, 0, None, max_depth == 0)]
        for depth, branch in self.words.splits.walk(max_depth):
            if not branch.stops:
                boxes.append(self._box(branch.node, depth, branch, depth == max_depth))
        return boxes

    def _box(self, node: int, depth: int, branch: Branch | None, is_last: bool) -> NodeBox:
        words, tree = self.words, self.tree
        is_leaf, share = tree.is_leaf.item(node), tree.weight.item(node) / tree.weight.item(0)
        colour, strength = self._colour(node)
        title = self._answer(node) if is_leaf else words.name(tree.feature.item(node))
        labels = [Label(0, 15, _clipped(title, _TITLE_CELLS), 13, INK, True)]
        facts, top = self._facts(node, is_leaf), 28 + len(self._outputs) * (_BAR + 3)
        if is_last and not is_leaf:
            facts.append(f"… {self._leaves_below[node]:,.0f} leaves below")
        labels += [Label(0, top + 8 + k * LINE, fact) for k, fact in enumerate(facts)]
        width = round(max(_LEAST_WIDTH, 2 * _PADDING + max(label.width for label in labels)))
        height = top + len(facts) * LINE + 6
        look = (tint(colour, strength), colour) if is_leaf else (WHITE, RULE)
        shapes: list[Shape] = [Rectangle(-width / 2, 0, width, height, *look), *labels]
        for k in self._outputs:
            track = Rectangle(
                _PADDING - width / 2, 27 + k * (_BAR + 3), width - 2 * _PADDING, _BAR, TRACK
            )
            shapes += (
                self._mix(node, k, track) if tree.is_classifier else self._spread(node, k, track)
            )
        caption, hint = self._caption(branch, share) if branch else ([], "")
        return NodeBox(
            node,
            branch.parent if branch else -1,
            depth,
            shapes + caption,
            max([width, *(label.width for label in caption)]),
            height,
            len(caption) * LINE + 8,
            round(1.2 + 9 * share, 1),
            tint(colour, 0.5 if tree.is_classifier else 0.2 + strength),
            f"{hint}node {node}: {words.outcome(words.prediction_at(node))}",
        )

    def _caption(self, branch: Branch, share: float) -> tuple[list[Label], str]:
        words, clause = self.words, branch.clause
        notes = [f"or {gap}"] if (gap := words.gap(clause)) else []
        hint = " ".join([words.test(clause.region, branch.parent), *notes]) + "\n"
        if clause.detours and words.shows_missing(clause.region.feature):
            hint += f"if missing: {words.detour(clause.detours[0])}\n"
            notes.append("or by surrogate")
        condition = _unnamed(*words.parts(clause.region, branch.parent))
        lines = [(line, 12, INK) for line in _wrapped(condition)]
        lines += [(note, 10, MUTED) for note in [*notes, f"{percent(share)} of rows"]]
        top = 4 - len(lines) * LINE
        return [Label(0, top + k * LINE, *line) for k, line in enumerate(lines)], hint

    @cached_property
    def _leaves_below(self) -> np.ndarray:
        return self.tree.sum_over_leaves(np.ones(self.tree.node_count))

    def _colour(self, node: int) -> tuple[str, float]:
        if self.tree.is_classifier:
            return PALETTE[self.tree.majority.item(node, 0) % len(PALETTE)], 0.16
        return _SCALE, 0.03 + 0.3 * self._position(self.words.amounts(node)[0][0], 0)

    def _answer(self, node: int) -> str:
        if self.tree.is_classifier:
            return ", ".join(self.words.classes_at(node))
        return " · ".join(brief(amount) for amount, _ in self.words.amounts(node))

    def _facts(self, node: int, is_leaf: bool) -> list[str]:
        tree, n_rows = self.tree, self.tree.n_node_samples.item(node)
        # C4.5's rows come in fractions, which would be counted as whole.
        count = tree.weight.item(node) if tree.blends else n_rows
        rows = f"{brief(round(count, 1) or count)} row{'s' * (count != 1)}"
        answer = "" if is_leaf else _clipped(self._answer(node), 18)
        if tree.n_outputs > 1 or not n_rows:
            return [answer, rows] if answer else [rows]
        if tree.is_classifier:
            detail = percent(1 - tree.errors.item(node) / tree.weight.item(node))
            return [f"{rows} · {detail}"] if is_leaf else [f"{rows} · {detail} {answer}"]
        return [f"{rows} · {answer} ± {brief(self._spreads.item(node))}".replace("  ", " ")]

    def _mix(self, node: int, output: int, track: Rectangle) -> list[Rectangle]:
        """A bar with each class's share."""
        first, end = self.tree.slot_starts[output : output + 2].tolist()
        boxes, x = [track], track.x
        for amount, slot in self.words.amounts(node):
            if first <= slot < end:
                width = track.width * amount / self.tree.weight.item(node)
                colour = PALETTE[(slot - first) % len(PALETTE)]
                boxes += [track._replace(x=x, width=width, fill=colour)] * (width >= 0.2)
                x += width
        return boxes

    @cached_property
    def _spreads(self) -> np.ndarray:
        """The deviation around each node's prediction. Several outputs record none apart."""
        impurity = np.maximum(self.tree.impurity, 0) * (self.tree.n_outputs == 1)
        if self.words.criterion == "absolute_error":
            return impurity
        if self.words.criterion == "poisson":  # Half the deviance is about variance / (2 × mean).
            return np.sqrt(2 * impurity * self.tree.value[:, 0, 0])
        return np.sqrt(impurity)

    @cached_property
    def _ranges(self) -> list[tuple[float, float]]:
        values, spreads = self.tree.value[:, :, 0], self._spreads[:, None]
        lows, highs = (values - spreads).min(axis=0), (values + spreads).max(axis=0)
        return list(zip(lows.tolist(), highs.tolist(), strict=True))

    def _position(self, value: float, output: int) -> float:
        low, high = self._ranges[output]
        return (value - low) / (high - low) if 0 < high - low < inf else 0.5

    def _spread(self, node: int, output: int, track: Rectangle) -> list[Rectangle]:
        """A mark at the prediction and a band for the deviation, on one scale for all nodes."""
        value, spread = self.words.amounts(node)[output][0], self._spreads.item(node)
        left, middle, right = (
            track.x + track.width * self._position(value + side * spread, output)
            for side in (-1, 0, 1)
        )
        band = track._replace(x=left, width=right - left, fill=PALETTE[4])
        return [
            track._replace(fill=tint(RULE, 0.7)),
            band,
            Rectangle(middle - 1, track.y - 1, 2, _BAR + 2, INK),
        ]

    def legend(self) -> tuple[list[Shape], float]:
        """A line that says what the colours mean, starting at x = 0, and its width."""
        words = self.words
        entries: list[tuple[str | None, str]] = []
        if self.tree.is_classifier:
            for output in self._outputs:
                names = words.class_names[output]
                entries += [(None, words.target_names[output]), *zip(PALETTE, names, strict=False)]
                if len(names) > len(PALETTE):
                    entries.append((None, f"and {len(names) - len(PALETTE):,} more"))
        else:
            for output in self._outputs:
                low, high = self._ranges[output]
                entries.append((None, words.target_names[output]))
                entries.append((tint(RULE, 0.7), f"{brief(low)} to {brief(high)}"))
            entries.append((INK, words.statistic))
            spread = {"absolute_error": "mean deviation", "poisson": "deviation, from the deviance"}
            band = PALETTE[4], f"± {spread.get(words.criterion, 'standard deviation')}"
            entries += [band] * (self.tree.n_outputs == 1)
        shapes: list[Shape] = []
        x = 0.0
        for colour, text in entries:
            if colour:
                shapes.append(Rectangle(x, 2, 11, 11, colour))
                x += 15
            label = Label(0, 7.5, _clipped(text, _TITLE_CELLS), 12, INK, colour is None, True)
            shapes.append(label._replace(x=x + label.width / 2))
            x += label.width + 14
        return shapes, x
