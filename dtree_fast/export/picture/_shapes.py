"""The rectangles and labels that pictures are made of, and how SVG and Graphviz write them."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape
from typing import NamedTuple

from ..._utils.tabular import display_width
from ..dot import quoted
from ._style import MUTED

LINE = 14  # The height of a line of small text.
POINTS_PER_INCH = 72


class Rectangle(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    fill: str
    outline: str | None = None  # An outlined rectangle has round corners.


class Label(NamedTuple):
    x: float  # The centre of the text, or its start if it is flush left.
    y: float
    text: str
    size: int = 11
    colour: str = MUTED
    is_bold: bool = False
    is_flush_left: bool = False

    @property
    def width(self) -> float:
        """A generous guess, since the reader's fonts are unknown."""
        wide = display_width(self.text) - len(self.text)
        broad = sum(map(str.isupper, self.text)) + sum(map(self.text.count, "mwMW%@"))
        ems = wide + (len(self.text) - wide) * 0.56 + broad * 0.2
        return ems * self.size * (1.08 if self.is_bold else 1)


Shape = Rectangle | Label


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
            style += ' text-anchor="start"' * is_flush_left
            place = f'x="{x:.0f}" y="{y + 0.35 * size:.0f}"'
            parts.append(f"<text {place} {style}>{escape(text, quote=False)}</text>")
    return "".join(parts)


def dot_shape(shape: Shape, x: float, y: float, pen: float, font: str) -> str:
    """The attributes of a pinned Graphviz node that looks like a shape moved by (x, y)."""
    x, y, width = x + shape.x, y + shape.y, shape.width
    if isinstance(shape, Rectangle):
        x, y, height = x + width / 2, y + shape.height / 2, shape.height
        look = f'fillcolor="{shape.fill}", style=filled'
        if shape.outline:
            look += f', style="filled,rounded", color="{shape.outline}", penwidth={pen}'
    else:
        height, text = shape.size, quoted(shape.text)
        if shape.is_flush_left:
            x, text = x + width / 2, text + "\\l"
        # The comma ends the family's name, or the "Roman" of Times would be read as a style.
        face = quoted(font) + ("," + " Bold" * shape.is_bold)
        look = f'label="{text}", fontname="{face}", fontsize={shape.size}, '
        look += f'fontcolor="{shape.colour}", shape=plaintext, margin=0'
    size = f"width={width / POINTS_PER_INCH:.4f}, height={height / POINTS_PER_INCH:.4f}"
    return f'pos="{x:.2f},{-y:.2f}", {size}, {look}'
