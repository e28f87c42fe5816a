"""Boxes laid out on a page, and written as SVG or for Graphviz to print."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from html import escape

from ..dot import quoted
from ._layout import lay_out
from ._node_boxes import INK, WHITE, NodeBox, Rectangle, Shape

_MARGIN, _LEGEND_HEIGHT = 16, 30
FONTS = (
    "Helvetica, Arial, 'Liberation Sans', 'PingFang SC', 'Microsoft YaHei', "
    "'Noto Sans CJK SC', sans-serif"
)
_LIT_WIDTH = 2.5
BEND = 6  # Control points lie this near the far end's level, so edges leave and arrive upright.


def svg_shapes(shapes: Iterable[Shape]) -> str:
    parts = []
    for shape in shapes:
        if isinstance(shape, Rectangle):
            x, y, width, height, fill, outline = shape
            border = f' rx="7" stroke="{outline}"' if outline else ""
            place = f'x="{x:.1f}" y="{y:g}" width="{width:.1f}" height="{height:g}"'
            parts.append(f'<rect {place} fill="{fill}"{border}/>')
        else:
            x, y, text, size, colour, is_bold, is_flush_left = shape
            style = f'font-size="{size}" fill="{colour}"' + ' font-weight="bold"' * is_bold
            if is_flush_left:
                x, style = x - shape.width / 2, style + ' text-anchor="start"'
            place = f'x="{x:.0f}" y="{y + 0.35 * size:.0f}"'
            parts.append(f"<text {place} {style}>{escape(text, quote=False)}</text>")
    return "".join(parts)


def svg_box(box: NodeBox) -> str:
    return f"<title>{escape(box.tooltip, quote=False)}</title>{svg_shapes(box.shapes)}"


class Scene:
    """Boxes with their places. The nodes in `lit` are on a chosen row's path."""

    def __init__(
        self, boxes: list[NodeBox], legend: tuple[list[Shape], float], lit: set[int]
    ) -> None:
        self.boxes, self.legend, self.lit = {box.node: box for box in boxes}, legend[0], lit
        places = lay_out(boxes)
        left = min(places[box.node][0] - box.width / 2 for box in boxes)
        width = max(places[box.node][0] + box.width / 2 for box in boxes) - left
        self.width = round(max(width, legend[1]) + 2 * _MARGIN)
        across, down = (self.width - width) / 2 - left, _MARGIN + _LEGEND_HEIGHT
        self.places = {node: (x + across, y + down) for node, (x, y) in places.items()}
        self.height = round(max(self.places[box.node][1] + box.height for box in boxes) + _MARGIN)

    def _edges(self) -> Iterator[tuple[NodeBox, list[tuple[float, float]], str]]:
        """For each box but the root, the curve that leads to it, and that curve's colour."""
        for box in sorted(self.boxes.values(), key=lambda box: box.node in self.lit):
            if box.node:
                (x0, y0), (x1, y1) = self.places[box.parent], self.places[box.node]
                y0, y1 = y0 + self.boxes[box.parent].height, y1 - box.caption_height
                points = [(x0, y0), (x0, y1 - BEND), (x1, y0 + BEND), (x1, y1)]
                yield box, points, INK if box.node in self.lit else box.edge_colour

    def _shapes(self, box: NodeBox) -> list[Shape]:
        frame, *others = box.shapes
        return [frame._replace(outline=INK), *others] if box.node in self.lit else box.shapes  # type: ignore[call-arg]

    def svg(self) -> str:
        size = f'width="{self.width}" height="{self.height}"'
        lines = [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {self.width} '
            f'{self.height}" font-family="{FONTS}" text-anchor="middle" role="img" '
            'aria-label="Decision tree">',
            f'<rect {size} fill="{WHITE}"/>',
            f'<g transform="translate({_MARGIN} {_MARGIN})">{svg_shapes(self.legend)}</g>',
        ]
        for box, points, colour in self._edges():
            start, *others = (f"{x:.1f} {y:.1f}" for x, y in points)
            stroke = f'fill="none" stroke="{colour}" stroke-width="{box.edge_width}"'
            lines.append(f'<path d="M{start}C{" ".join(others)}" {stroke}/>')
        for node, box in self.boxes.items():
            x, y = self.places[node]
            look = (
                f'class="node lit" stroke-width="{_LIT_WIDTH}"'
                if node in self.lit
                else 'class="node"'
            )
            lines.append(
                f'<g {look} data-node="{node}" transform="translate({x:.1f} {y:.1f})">'
                f"{svg_box(box._replace(shapes=self._shapes(box)))}</g>"
            )
        return "\n".join(lines) + "\n</svg>\n"

    def dot(self, dots_per_inch: float, most_inches: int) -> str:
        """The picture for `neato -n2`: every shape is a pinned node, and y runs upward.

        A picture with a side longer than `most_inches` is scaled down.
        """
        lines = [
            f"graph {{ graph [outputorder=edgesfirst, dpi={dots_per_inch:.3f}, pad=0.2];",
            f'graph [size="{most_inches},{most_inches}"];',
            'node [shape=box, fixedsize=true, label="", fontname="Helvetica", penwidth=0];',
        ]
        for box, points, colour in self._edges():
            curve = " ".join(f"{x:.1f},{-y:.1f}" for x, y in points)
            for name, (x, y) in [("a", points[0]), ("b", points[-1])]:
                lines.append(f'{name}{box.node} [pos="{x:.1f},{-y:.1f}", width=0, height=0];')
            look = f'color="{colour}", penwidth={box.edge_width}'
            lines.append(f'a{box.node} -- b{box.node} [pos="{curve}", {look}];')
        groups = [((_MARGIN, _MARGIN), self.legend, 1.0)] + [
            (self.places[node], self._shapes(box), _LIT_WIDTH if node in self.lit else 1.0)
            for node, box in self.boxes.items()
        ]
        for (x, y), shapes, pen in groups:
            for shape in shapes:
                lines.append(f"{len(lines)} [{_dot_shape(shape, x, y, pen)}];")
        return "\n".join(lines) + "\n}\n"


def _dot_shape(shape: Shape, x: float, y: float, pen: float) -> str:
    x, y = x + shape.x, y + shape.y
    if isinstance(shape, Rectangle):
        x, y, height = x + shape.width / 2, y + shape.height / 2, shape.height
        look = f'fillcolor="{shape.fill}", style=filled'
        if shape.outline:
            look += f', style="filled,rounded", color="{shape.outline}", penwidth={pen}'
    else:
        height, font = shape.size, ', fontname="Helvetica-Bold"' * shape.is_bold
        look = f'label="{quoted(shape.text)}", fontsize={shape.size}, fontcolor="{shape.colour}"'
        look += f", shape=plaintext, fixedsize=shape{font}"
    return f'pos="{x:.2f},{-y:.2f}", width={shape.width / 72:.4f}, height={height / 72:.4f}, {look}'
