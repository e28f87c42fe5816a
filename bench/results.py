"""Saved runs, read into rows that stand beside their targets."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import cases, probes
from .cases import OURS
from .figures import Figure


@dataclass(frozen=True)
class Row:
    """A figure. In a timing it is the peer's time over ours, or the inverse for an upper limit."""

    name: str
    section: str
    figure: Figure
    shape: str = ""
    peer: str = ""
    seconds: tuple[float, float] | None = None  # Ours and the peer's.

    @property
    def margin(self) -> float | None:
        """1 or more where the target is met, and None where there is none."""
        _, value, _, at_least, at_most = self.figure
        if at_least is not None:
            return value / at_least if at_least > 0 else 1 + value - at_least
        return None if at_most is None else at_most / max(value, 1e-9)

    @property
    def is_missed(self) -> bool:
        return self.margin is not None and self.margin < 1


@dataclass
class Results:
    rows: list[Row] = field(default_factory=list)
    unmeasured: list[str] = field(default_factory=list)
    runs: list[dict[str, Any]] = field(default_factory=list)


def _timing(section: str, case: cases.Case, peer: cases.Peer, ours: Any, theirs: Any) -> Row:
    our_time, their_time = ours["stats"]["median"], theirs["stats"]["median"]
    if peer.at_most is None:
        figure = Figure(case.title, their_time / our_time, "×", at_least=peer.at_least)
    else:
        figure = Figure(case.title, our_time / their_time, "× the time", at_most=peer.at_most)
    shape = ours["extra_info"]["shape"]
    return Row(case.name, section, figure, shape, peer.name, (our_time, their_time))


def read(paths: list[Path]) -> Results:
    """Later files win, row by row. Both times of a ratio always come from one run."""
    results = Results(runs=[json.loads(path.read_text()) for path in paths])
    newest_first = [
        {(b["group"], b["extra_info"].get("contender")): b for b in run["benchmarks"]}
        for run in reversed(results.runs)
    ]

    def find(*keys: tuple[str, str | None]) -> list[Any] | None:
        complete = (run for run in newest_first if all(key in run for key in keys))
        return next(([run[key] for key in keys] for run in complete), None)

    for section, members in cases.SECTIONS.items():
        for case, peer in [(member, peer) for member in members for peer in member.peers]:
            if pair := find((case.name, OURS), (case.name, peer.name)):
                results.rows.append(_timing(section, case, peer, *pair))
            else:
                results.unmeasured.append(f"{case.name} ({peer.name})")
    for section, names in probes.SECTIONS.items():
        for name in names:
            if found := find((name, None)):
                figures = found[0]["extra_info"]["figures"]
                results.rows += [Row(name, section, Figure(**figure)) for figure in figures]
            else:
                results.unmeasured.append(name)
    return results
