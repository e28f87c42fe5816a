"""A leaf report as one HTML page."""

from __future__ import annotations

from html import escape
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np

from ..picture.drawing import draw
from ._captions import Captions
from ._charts import gains_chart, interval_charts

_PICTURE_LEAVES, _PICTURE_DEPTH = 20, 8  # The text of a larger tree is too small to read on paper.


def page(
    captions: Captions, model: Any, target_class: Any, title: str | None, max_depth: int | None
) -> str:
    words, tree = captions.leaves.words, captions.leaves.words.tree
    if max_depth is None:
        ended = np.bincount(tree.depth, tree.is_leaf).cumsum()
        widths = ended + np.bincount(tree.depth, ~tree.is_leaf)
        max_depth = max(1, min(int((widths <= _PICTURE_LEAVES).sum()) - 1, _PICTURE_DEPTH))
    picture = draw(
        model,
        max_depth=max_depth,
        feature_names=words.feature_names,
        decimals=words.decimals,
        target_class=target_class if tree.n_outputs == 1 else None,
        node_ids=True,
    )
    about = "The figures in the picture are those of training. Its node numbers match the table."
    if max_depth < tree.max_depth:
        about += f" It shows the top {max_depth} of the tree's {tree.max_depth} levels of splits."
    template = Template(files(__package__).joinpath("report.html").read_text("utf-8"))
    return template.substitute(
        title=escape(captions.title if title is None else str(title)),
        subtitle="" if title is None else escape(captions.title),
        findings=_items(captions.findings()),
        terms=_items(_terms(captions)),
        gains=gains_chart(captions),
        about_picture=about,
        picture=picture.to_svg(),
        table=_table(captions),
        notes=_items([*captions.notes(), *captions.leaves.rules.notes]),
    )


def _items(lines: list[str]) -> str:
    return "\n".join(f"<li>{escape(line)}</li>" for line in lines)


def _terms(captions: Captions) -> list[str]:
    """What the report's words mean, for a reader who has not met them."""
    leaves, measure = captions.leaves, captions.measure
    order = "" if leaves.has_one_target else " within each class"
    terms = [f"Leaves are ranked{order} by the model's prediction, which training alone decided."]
    if leaves.has_y and not leaves.is_signed:
        terms.append(
            f"Lift is a leaf's {measure} over that of all rows. Capture is the share of all "
            f"{captions.subject if leaves.has_one_target else 'rows of its class'} that falls in "
            "this leaf and those above it."
        )
    if not np.isnan(leaves.auc(leaves.new)):
        terms.append("The AUC says how well the leaves rank rows: 0.5 is chance, and 1 is perfect.")
    tested = f"{measure} or share" if leaves.has_y else "share"
    return [
        *terms,
        f"A leaf has shifted if its {tested} differs from training by more than chance explains, "
        "given the number of leaves. The population may have changed, or the leaf was overfitted.",
        "The population stability index (PSI) sums the changes in the leaves' shares. By custom, "
        "under 0.1 is stable and over 0.25 is a large shift.",
    ]


def _table(captions: Captions) -> str:
    cells = captions.cells(np.arange(len(captions.leaves.nodes)))
    columns = {name: list(map(escape, texts)) for name, texts in cells.items()}
    columns = {"node": columns.pop("node"), "rule": columns.pop("rule"), **columns}
    if captions.leaves.has_y:
        shifts = [text.replace(", ", "<br>") for text in columns.pop("shift")]
        columns |= {"● these rows<br>○ training": interval_charts(captions), "shift": shifts}
    looks = [f' class="{name}"' * (name in ("rule", "predicts", "shift")) for name in columns]
    head = "".join(map('<th scope="col"{}>{}</th>'.format, looks, columns))
    rows = [
        ('<tr class="shifted">' if is_shifted else "<tr>")
        + "".join(map("<td{}>{}</td>".format, looks, texts))
        + "</tr>"
        for is_shifted, *texts in zip(captions.columns["shifted"], *columns.values(), strict=True)
    ]
    return f"<thead><tr>{head}</tr></thead>\n<tbody>\n" + "\n".join(rows) + "\n</tbody>"
