"""Print the benchmark's figures beside their targets: `python -m bench.report`."""

from __future__ import annotations

import argparse
import re
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from statistics import fmean, geometric_mean

from .cases import DENSE
from .chart import draw_chart
from .results import Results, Row, read

_N_WORST = 10
# The rows that open docs/performance.md, by name and peer.
_HEADLINES = {
    ("million_gini", "scikit-learn"): "A tree of depth 8, classes",
    ("million_gini", "LightGBM"): "A tree of depth 8, classes",
    ("million_squared", "scikit-learn"): "A tree of depth 8, regression",
    ("million_squared", "LightGBM"): "A tree of depth 8, regression",
    ("gini", "scikit-learn"): "A full tree, classes",
    ("squared", "scikit-learn"): "A full tree, regression",
    ("flights", "scikit-learn + encoder"): "A full tree on a raw frame of flights",
    ("forest_gini", "scikit-learn"): "A forest of 100, classes",
    ("forest_gini", "oneDAL"): "A forest of 100, classes",
    ("forest_squared", "scikit-learn"): "A forest of 100, regression",
    ("forest_squared", "oneDAL"): "A forest of 100, regression",
    ("c45", "J48"): "C4.5",
    ("predict", "scikit-learn"): "Prediction by a full tree",
}


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _amount(value: float, unit: str) -> str:
    return _number(value) + ("" if unit[0] in "×%" else " ") + unit


def _duration(seconds: float) -> str:
    size, unit = (1, "s") if seconds >= 1 else (1e-3, "ms") if seconds >= 1e-3 else (1e-6, "µs")
    return _amount(seconds / size, unit)


def _cells(row: Row, with_targets: bool) -> dict[str, str]:
    """Names and targets are for those who work on the library, so the docs leave them out."""
    title, value, unit, at_least, at_most = row.figure
    cells = {"Name": row.name} if with_targets else {}
    cells["Work"] = title
    if row.seconds:
        ours, theirs = map(_duration, row.seconds)
        cells |= {"Table": row.shape, "Against": row.peer, "Ours": ours, "Theirs": theirs}
    cells["Result"] = _amount(value, unit)
    if with_targets and row.margin is not None:
        cells["Target"] = f"≥ {_number(at_least)}" if at_most is None else f"≤ {_number(at_most)}"
        cells["Met"] = "**no**" if row.is_missed else "yes"
    return cells


def _table(rows: list[Row], with_targets: bool) -> str:
    """Markdown, padded so that it reads in a terminal too."""
    lines = [_cells(row, with_targets) for row in rows]
    heads = list(max(lines, key=len))
    grid = [heads, ["---"] * len(heads), *([line.get(h, "") for h in heads] for line in lines)]
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in grid)


def _against_scikit_learn(results: Results) -> list[Row]:
    return [row for row in results.rows if row.peer.startswith("scikit-learn")]


def tables(results: Results, with_targets: bool = False) -> str:
    sections = groupby(results.rows, lambda row: row.section)
    return "\n\n".join(
        f"### {name}\n\n{_table(list(rows), with_targets)}" for name, rows in sections
    )


def headlines(results: Results) -> str:
    rows = {(row.name, row.peer): row for row in results.rows}
    shown = [
        replace(rows[key], figure=rows[key].figure._replace(title=title))
        for key, title in _HEADLINES.items()
        if key in rows
    ]
    return _table(shown, False)


def summary(results: Results) -> str:
    judged = [row for row in results.rows if row.margin is not None]
    missed = sorted((row for row in judged if row.is_missed), key=lambda row: row.margin)
    parts = [f"{len(judged) - len(missed)} of {len(judged)} targets are met."]
    compared = sorted(_against_scikit_learn(results), key=lambda row: row.figure.value)
    if dense := [row.figure.value for row in compared if row.section == DENSE]:
        parts[0] += (
            f" Over {len(dense)} dense best-split fits, the mean speed is {fmean(dense):.1f}×"
            f" scikit-learn's, and the geometric mean {geometric_mean(dense):.1f}×."
        )
    if results.unmeasured:
        names = ", ".join(results.unmeasured[:_N_WORST])
        more = ", ..." if len(results.unmeasured) > _N_WORST else "."
        parts.append(f"Not measured ({len(results.unmeasured)}): {names}{more}")
    worst = {
        "The lowest ratios to scikit-learn": compared[:_N_WORST],
        "Timings that miss their targets": [row for row in missed if row.seconds],
        "Other missed targets": [row for row in missed if not row.seconds],
    }
    parts += [f"### {title}\n\n{_table(rows, True)}" for title, rows in worst.items() if rows]
    return "\n\n".join(parts)


def machines(results: Results) -> str:
    lines = []
    for run in results.runs:
        info = run["machine_info"]
        cpu, draw = info["cpu"], info["draw"]
        versions = ", ".join(f"{name} {version}" for name, version in info["versions"].items())
        shrunk = "" if draw["scale"] == 1 else f" **Smoke test: sizes times {draw['scale']}.**"
        flags = cpu.get("flags", [])
        vectors = " with AVX-512" if "avx512bw" in flags else " with AVX2" * ("avx2" in flags)
        lines.append(
            f"Measured with seed {draw['seed']} on {cpu.get('brand_raw', info['machine'])}"
            f"{vectors}, {cpu['count']} cores, {info['system']}, Python {info['python_version']},"
            f" {versions}.{shrunk}"
        )
    return "\n\n".join(dict.fromkeys(lines))


def write_docs(results: Results, docs: Path) -> None:
    pages = {headlines: "performance.md", machines: "benchmarks.md", tables: "benchmarks.md"}
    for part, name in pages.items():
        page = docs / name
        text = page.read_text(encoding="utf-8")
        begin, end = (f"<!-- {word} {part.__name__} -->" for word in ("begin", "end"))
        found = re.search(f"{begin}(.*){end}", text, re.DOTALL)
        if found is None:
            raise SystemExit(f"{page} needs the markers {begin} and {end}.")
        text = f"{text[: found.start(1)]}\n{part(results)}\n{text[found.end(1) :]}"
        page.write_text(text, encoding="utf-8")
    draw_chart(_against_scikit_learn(results), docs / "images" / "speed.svg")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.report", description=__doc__)
    parser.add_argument(
        "files", nargs="*", type=Path, help="saved runs, later ones winning (default: the newest)"
    )
    parser.add_argument("--write", action="store_true", help="update the docs and their chart")
    parser.add_argument("--docs", type=Path, default=Path(__file__).parents[1] / "docs")
    options = parser.parse_args()
    saved = sorted(Path(".benchmarks").glob("*/*.json"), key=lambda path: path.stat().st_mtime)
    if not (paths := options.files or saved[-1:]):
        parser.error("there is no saved run in .benchmarks/. Run `pytest bench` first.")
    results = read(paths)
    parts = tables(results, True), "## Summary", summary(results), machines(results)
    print(*parts, sep="\n\n")
    if options.write:
        write_docs(results, options.docs)


if __name__ == "__main__":
    main()
