"""Peers that run as programs of their own. Only the time that they report for the fit counts."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Callable
from math import isqrt
from pathlib import Path

import pandas as pd
import pytest

from .cases import Case
from .tables import Loaded, text_columns

_RPART = """
library(rpart)
table <- read.csv("table.csv", stringsAsFactors = TRUE, na.strings = "?")
control <- rpart.control(
    minsplit = {min_samples_split}, minbucket = {min_samples_leaf}, maxdepth = {max_depth},
    cp = 0, maxcompete = 0, maxsurrogate = {surrogates}, xval = {folds})
time <- system.time(rpart(target ~ ., table, control = control, y = FALSE))
cat("Elapsed:", time[["elapsed"]], "seconds")
"""
_RANGER = """
library(ranger)
table <- read.csv("table.csv", stringsAsFactors = TRUE, na.strings = "?")
time <- system.time(ranger(
    x = table[!names(table) %in% c("target", "case_weight")], y = table$target,
    case.weights = table$case_weight, num.trees = 100, mtry = {mtry}, min.node.size = 1,
    oob.error = FALSE, num.threads = 1, verbose = FALSE))
cat("Elapsed:", time[["elapsed"]], "seconds")
"""
_reported: list[float] = []


def reported_seconds() -> float:
    """A clock that advances only by the times that the programs report."""
    return sum(_reported)


def _timed_by_itself(command: list[str], folder: Path, label: str) -> Callable[[], None]:
    def run() -> None:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        found = re.search(rf"{label}: ([\d.]+) seconds", done.stdout)
        if found is None:
            raise RuntimeError(f"{command[0]} reported no time:\n{done.stdout}{done.stderr}")
        _reported.append(float(found[1]))

    return run


def _with_target(case: Case, table: Loaded) -> pd.DataFrame:
    target = "class_" + pd.Series(table.y).astype(str) if case.data.classes else table.y
    return pd.DataFrame(table.X).rename(columns=str).assign(target=target)


def _require_r(package: str) -> None:
    probe = ["Rscript", "-e", f"library({package})"]
    if not shutil.which("Rscript") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip(f"R with {package} is not installed (Debian: r-cran-{package})")


def columns_drawn(case: Case, table: Loaded) -> int:
    """scikit-learn's default `max_features` for a forest, which the peers are given too."""
    return isqrt(table.X.shape[1]) if case.data.classes else table.X.shape[1]


def _ranger(case: Case, table: Loaded, folder: Path) -> Callable[[], None]:
    _require_r("ranger")
    frame = _with_target(case, table)
    if table.sample_weight is not None:
        frame["case_weight"] = table.sample_weight
    frame.ffill().bfill().to_csv(folder / "table.csv", index=False)  # It takes no missing values.
    (folder / "fit.R").write_text(_RANGER.format(mtry=columns_drawn(case, table)))
    return _timed_by_itself(["Rscript", "fit.R"], folder, "Elapsed")


def _rpart(case: Case, table: Loaded, folder: Path) -> Callable[[], None]:
    _require_r("rpart")
    _with_target(case, table).to_csv(folder / "table.csv", index=False, na_rep="?")
    script = _RPART.format(
        surrogates=5 if case.params.get("missing") == "surrogate" else 0,
        folds=10 if "pruning" in case.params else 0,
        **case.params,
    )
    (folder / "fit.R").write_text(script)
    return _timed_by_itself(["Rscript", "fit.R"], folder, "Elapsed")


def _j48(case: Case, table: Loaded, folder: Path) -> Callable[[], None]:
    jar = Path(os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar")).absolute()
    if not shutil.which("java") or not jar.exists():
        pytest.skip("Weka is not installed (Debian: weka; elsewhere set WEKA_JAR)")
    frame = _with_target(case, table)
    kinds = dict.fromkeys(frame, "numeric") | {
        name: "{" + ",".join(frame[name].dropna().unique()) + "}" for name in text_columns(frame)
    }
    header = "".join(f"@attribute {name} {kind}\n" for name, kind in kinds.items())
    rows = frame.to_csv(index=False, header=False, na_rep="?")
    (folder / "table.arff").write_text(f"@relation table\n{header}@data\n{rows}")
    java = ["java", "-Xmx4g", "-XX:+UseSerialGC", "-Duser.language=en", "-cp", str(jar)]
    command = [*java, "weka.classifiers.trees.J48", "-t", "table.arff", "-no-cv"]
    return _timed_by_itself(command, folder, "Time taken to build model")


FITTERS = {"rpart": _rpart, "ranger": _ranger, "J48": _j48}
