"""What a picture shows for each node, as rectangles and labels around the node's top centre."""

from __future__ import annotations

from functools import cached_property
from math import inf
from typing import NamedTuple

import numpy as np

from ..._utils.tabular import display_width
from .._conditions import NEW_LEVEL, RARE_LEVELS, Comparison, sentence, with_commas, wrap_items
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
_SIGNS = {"<": "< ", "<=": "≤ ", ">": "> ", ">=": "≥ ", "is": ""}


class Rectangle(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    fill: str
    outline: str | None = None  # An outlined rectangle has round corners.


class Label(NamedTuple):
    x: float  # The centre of the text.
    y: float
    text: str
    size: int = 11
    colour: str = MUTED
    is_bold: bool = False
    is_flush_left: bool = False  # Start at the left of the guessed width, not at the centre.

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
    tooltip: str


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


def _edge_lines(comparisons: list[Comparison]) -> list[str]:
    """An edge's condition on a few short lines. The node above names the column."""
    if comparisons[0].sign not in ("in", "not in"):
        parts = [_SIGNS[part.sign] + part.values[0] for part in comparisons]
        return with_commas(wrap_items(parts, _EDGE_CELLS))
    sign, levels, n_more, _ = comparisons[0]
    first, *others = levels or ["none"]
    if sign == "not in":
        first = f"{'none of' if others else 'not'} {first}"
    lines = wrap_items([first, *others], _EDGE_CELLS)
    if n_more or len(lines) > _EDGE_LINES:
        lines = lines[: _EDGE_LINES - 1]
        lines.append([f"and {n_more + 1 + len(others) - sum(map(len, lines)):,} more"])
    return with_commas(lines)


class NodeRenderer:
    """Makes the box of each node of one model, and the legend."""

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
        is_leaf, share = tree.is_leaf.item(node), words.rows.item(node) / words.rows.item(0)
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
        caption, tooltip = self._caption(branch, share) if branch else ([], "")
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
            f"{tooltip}node {node}: {words.outcome(words.prediction_at(node))}",
        )

    def _caption(self, branch: Branch, share: float) -> tuple[list[Label], str]:
        words, clause = self.words, branch.clause
        comparisons = words.comparisons(clause.region, branch.parent)
        notes = [f"or {gap}"] if (gap := words.gap(clause, branch.parent)) else []
        notes += [RARE_LEVELS] * words.takes_rare_levels(branch)
        tooltip = (
            " ".join([sentence(words.name(clause.region.feature), comparisons), *notes]) + "\n"
        )
        if comparisons[0].lists_new and RARE_LEVELS not in notes:
            notes.insert(0, f"{'or' if comparisons[0].sign == 'in' else 'nor'} {NEW_LEVEL}")
        if clause.detours and words.shows_missing(clause.region.feature):
            tooltip += f"if missing: {words.detour(clause.detours[0])}\n"
            notes.append("or by surrogate")
        lines = [(_clipped(line, _LONGEST_LINE), 12, INK) for line in _edge_lines(comparisons)]
        lines += [(note, 10, MUTED) for note in [*notes, f"{percent(share)} of rows"]]
        top = 4 - len(lines) * LINE
        return [Label(0, top + k * LINE, *line) for k, line in enumerate(lines)], tooltip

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
        return self._numbers([amount for amount, _ in self.words.amounts(node)])

    def _numbers(self, values: list[float]) -> str:
        return " · ".join(brief(value, self.words.value_digits) for value in values)

    def _facts(self, node: int, is_leaf: bool) -> list[str]:
        """The lines under a node's bar: its rows, their rate or spread, and weighted figures."""
        words, count = self.words, self.words.rows.item(node)
        count = round(count, 1) or count  # C4.5's rows come in fractions.
        rows = f"{brief(count)} row{'s' * (count != 1)}"
        answer = _clipped(self._answer(node), 18)
        if self.tree.n_outputs > 1 or not count:
            return [rows] if is_leaf else [answer, rows]
        observed = words.observed(node)
        if not self.tree.is_classifier:
            spread = f"{'' if is_leaf else answer + ' '}± {brief(self._spreads.item(node))}"
            if not words.weighted:
                return [f"{rows} · {spread}"]
            return [
                rows + f" · mean {self._numbers(observed or [])}" * bool(observed),
                f"weighted {spread}",
            ]
        name = "" if is_leaf and not words.weighted else f" {answer}"
        facts = [f"{rows} · {percent(observed[0])}{name}" if observed else rows]
        probability = percent(words.probabilities(node)[0])
        if words.weighted:
            facts.append(f"{probability}{name} by weight")
        elif not observed or probability != percent(observed[0]):  # Moved by monotonic_cst.
            facts.append(f"probability {probability}")
        return facts

    def _mix(self, node: int, output: int, track: Rectangle) -> list[Rectangle]:
        """A bar with each class's share of the rows, or of the weight if only that is known."""
        slots = range(*self.tree.slot_starts[output : output + 2].tolist())
        amounts = self.words.unweighted_amounts(node) or self.words.amounts(node)
        amounts = [(amount, slot - slots.start) for amount, slot in amounts if slot in slots]
        parts, x, total = [track], track.x, sum(amount for amount, _ in amounts)
        for amount, label in amounts:
            width, colour = track.width * amount / total, PALETTE[label % len(PALETTE)]
            parts += [track._replace(x=x, width=width, fill=colour)] * (width >= 0.2)
            x += width
        return parts

    @cached_property
    def _spreads(self) -> np.ndarray:
        """The deviation around each node's prediction. It is 0 for several outputs.

        Their impurity is recorded only as an average.
        """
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
            if words.weighted:
                entries.append((None, "Predictions are weighted."))
                entries.append(
                    (None, "Bars count rows." if self.tree.unweighted else "So are bars.")
                )
        else:
            for output in self._outputs:
                low, high = self._ranges[output]
                entries.append((None, words.target_names[output]))
                entries.append(
                    (tint(RULE, 0.7), f"{self._numbers([low])} to {self._numbers([high])}")
                )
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
