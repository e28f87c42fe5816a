"""Public data sets with the recorded results of J48, Id3 and rpart, from ../shared/reference."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest

FOLDER = Path(__file__).resolve().parents[2] / "shared" / "reference"


def without_sanitizer():
    """The environment for other programs, which hang with the sanitizer's runtime loaded."""
    return {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}


def require(condition, reason):
    """Skip the test unless `condition` holds. With DTREE_FAST_REQUIRE_ALL=1, fail it."""
    if condition:
        return
    if os.environ.get("DTREE_FAST_REQUIRE_ALL") == "1":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def names(program=None):
    """The data sets, or those with results of "j48", "id3" or "rpart", to parametrize a test.

    Without the folder there is one stand-in name, so that `load` can report the absence.
    """
    if not FOLDER.is_dir():
        return ["absent"]
    if program is None:
        return sorted(_read_json("datasets.json"))
    return sorted(path.stem for path in (FOLDER / program).glob("*.json"))


def _read_json(name):
    require(FOLDER.is_dir(), f"The reference data is not at {FOLDER}.")
    return json.loads((FOLDER / name).read_text(encoding="utf-8"))


def results(name, program):
    """What "j48", "id3" or "rpart" gave on a data set."""
    return _read_json(f"{program}/{name}.json")


@dataclass(frozen=True)
class Dataset:
    name: str
    task: str  # "classification" or "regression"
    X: pd.DataFrame
    y: pd.Series
    blanked: pd.DataFrame  # X with some cells emptied.
    levels: dict  # Each categorical column's levels in declared order, the target's too.

    def results(self, program):
        return results(self.name, program)


def load(name, ordinal=True):
    """A data set whose declared levels are Categoricals. Ordinal ones are ordered if `ordinal`."""
    about = _read_json("datasets.json")[name]
    frame, blanked = (_read_csv(f"{name}{end}", about, ordinal) for end in (".csv", ".blanked.csv"))
    target = about["target"]
    levels = {column["name"]: column["levels"] for column in about["columns"] if "levels" in column}
    X, y = frame.drop(columns=target), frame[target]
    return Dataset(name, about["task"], X, y, blanked.drop(columns=target), levels)


def _read_csv(file_name, about, ordinal):
    text = pd.read_csv(FOLDER / "data" / file_name, dtype=str, keep_default_na=False)
    columns = {}
    for column in about["columns"]:
        cells = [cell or None for cell in text[column["name"]]]
        if column["kind"] == "numeric":
            columns[column["name"]] = [float(cell or "nan") for cell in cells]
        else:
            is_ordered = ordinal and column["kind"] == "ordinal"
            columns[column["name"]] = pd.Categorical(cells, column["levels"], ordered=is_ordered)
    return pd.DataFrame(columns)
