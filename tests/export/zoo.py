"""Tables with every kind of column, and a model for every kind of split."""

from datetime import date, timedelta
from functools import cache

import numpy as np
import pandas as pd
import pytest

import dtree_fast as dt
from dtree_fast._data.schema import Schema
from dtree_fast._tree import records as _records

# The probes spell a level in other capitals on purpose, to catch SQL that ignores case.
quiet = pytest.mark.filterwarnings("ignore:Column 'colour' holds")

SIZES = ["XS", "S", "M", "L", "XL", "2XL", "3XL", "4XL"]
AWKWARD = ['say "hi"', "it's", "back\\slash\\", "\\N", "<b>&amp;", "two\nlines", "select", "晴朗"]
AWKWARD += ["</script>", "a, b}", "`;--", "$x {0}"]


def table(n_rows, seed, gaps=0.12, strangers=0.0):
    """A frame of every kind of column, and a score that depends on all of them."""
    rng = np.random.default_rng(seed)
    hidden = rng.normal(size=n_rows)

    def steps(count):  # They share a cause, so that there are surrogates.
        mixed = (0.6 * hidden + rng.normal(size=n_rows)) / 4 + 0.5
        return np.clip(mixed * count, 0, count - 1).astype(int)

    def levels(names, stranger):
        cells = np.array(names, object)[steps(len(names))]
        return np.where(rng.random(n_rows) < strangers, stranger, cells)

    start = pd.Timestamp("2021-03-27")
    X = pd.DataFrame(
        {
            "age": steps(60) + 18.0,
            "ratio": steps(40) / 10,
            "single": (steps(30) / 10).astype(np.float32),
            "colour": levels(["red", "Red", "green", "blue"], "RED"),
            "city": levels([f"city {k}" for k in range(20)], "Atlantis"),
            "code": pd.Categorical(levels([3, 1, 20], 7)),
            "size": pd.Categorical(levels(SIZES, "9XL"), SIZES + ["9XL"] * bool(strangers), True),
            "flag": pd.array(steps(2) == 1, "boolean"),
            "day": [date(2020, 1, 1) + timedelta(int(k)) for k in steps(50)],
            "moment": start + pd.to_timedelta(steps(50) * 999_701, "us"),
            "zoned": (start.tz_localize("UTC") + pd.to_timedelta(steps(90), "h")).tz_convert(
                "Europe/Berlin"
            ),
            "wait": pd.to_timedelta(steps(50) * 3_600_000_001, "us"),
            "id": pd.array(2**60 + steps(30), "Int64"),
        }
    )
    ranks = X.astype(dict.fromkeys(["colour", "city", "code", "size"], str)).apply(
        lambda column: pd.factorize(column, sort=True)[0] / column.nunique()
    )
    score = np.sin(5 * ranks).sum(axis=1).to_numpy() + rng.normal(size=n_rows) / 2
    blanks = rng.random(X.shape) < gaps
    return X.mask(blanks), score + 3 * blanks[:, 1]


def labels(score, names=("high", "low", "mid")):
    return np.array(names)[pd.qcut(score, len(names), labels=False)]


RECIPES = {
    "cart": lambda: dt.DecisionTreeClassifier(),
    "one_vs_rest": lambda: dt.DecisionTreeClassifier(categorical_split="one_vs_rest", max_depth=7),
    "surrogates": lambda: dt.DecisionTreeClassifier(missing="surrogate", max_leaf_nodes=40),
    "pruned": lambda: dt.DecisionTreeClassifier(pruning="pessimistic", class_weight={"low": 1.5}),
    "regression": lambda: dt.DecisionTreeRegressor(min_samples_leaf=3),
    "two_classes": lambda: dt.DecisionTreeClassifier(max_depth=5),
    "two_values": lambda: dt.DecisionTreeRegressor(max_depth=4, missing="surrogate"),
    "id3": lambda: dt.ID3Classifier(),
    "id3_blend": lambda: dt.ID3Classifier(numeric_split="intervals", missing="blend"),
    "intervals": lambda: dt.ID3Classifier(criterion="gain_ratio", numeric_split="intervals"),
    "c45": lambda: dt.C45Classifier(),
    "c45_unpruned": lambda: dt.C45Classifier(pruning=None, min_branch_weight=6),
    "empty_leaves": lambda: dt.C45Classifier(pruning=None, min_branch_weight=1),
    "leaf": lambda: dt.DecisionTreeClassifier(min_samples_split=10**6),
}
MODELS = list(RECIPES)


@cache
def model(name):
    X, score = table(400, 0)
    y = score if name == "regression" else labels(score)
    if name == "two_classes":
        y = pd.DataFrame({"grade": y, "is_big": labels(score**2, ("no", "yes"))})
    elif name == "two_values":
        y = np.column_stack([score, score**2])
    elif name == "empty_leaves":
        X = X[["city", "colour"]].dropna().head(120)
        y = y[X.index]
    elif name == "intervals":
        y = np.where(
            X["age"].isna(),
            "mid",
            np.array(["low", "high"])[X["age"].fillna(0).astype(int) // 20 % 2],
        )
        y = np.where(score > 3, "mid", y)
    return RECIPES[name]().fit(X, y)


@cache
def probes():
    """Training rows, and new ones with more gaps and with levels that no model saw."""
    new = table(250, 1, gaps=0.2, strangers=0.1)[0]
    seen = table(400, 0)[0].head(150).astype(new.dtypes[["code", "size"]].to_dict())
    return pd.concat([seen, new], ignore_index=True).reindex(range(401))


def awkward_table():
    """Each awkward text as a column's name, as a level and as a class label."""
    rows = [
        {**dict.fromkeys(AWKWARD, AWKWARD[0]), name: level, "y": level}
        for name, level in zip(AWKWARD, AWKWARD[1:] + AWKWARD[1:2], strict=True)
    ]
    frame = pd.DataFrame([*rows, {**dict.fromkeys(AWKWARD, AWKWARD[0]), "y": AWKWARD[0]}] * 2)
    return frame[AWKWARD], frame["y"]


@cache
def chain(depth, estimator=dt.DecisionTreeClassifier, fallback=1):
    """A model in which every split cuts off one row, and those rows."""
    nodes = np.zeros(2 * depth + 1, _records.NODE)
    splits, levels = np.zeros(depth, _records.SPLIT), np.arange(depth)
    splits["threshold"], splits["low"], splits["high"] = levels + 0.5, levels, levels + 1
    splits["on_missing"] = splits["on_unlisted"] = nodes["fallback"] = _records.PASS
    inner = nodes[:-1:2]
    inner["first_child"], inner["n_children"], inner["fallback"] = 2 * levels + 1, 2, fallback
    inner["first_split"], inner["n_splits"] = levels, 1
    counts = np.zeros((len(nodes), 2))
    counts[1::2] = np.eye(2)[levels % 2]
    counts[::2] = np.eye(2)[np.arange(depth, -1, -1) % 2].cumsum(axis=0)[::-1]
    nodes["n_rows"] = nodes["weight"] = counts.sum(axis=1)
    nodes["n_values"] = (counts > 0).sum(axis=1)
    nodes["first_value"] = nodes["n_values"].cumsum() - nodes["n_values"]
    values = np.zeros(np.count_nonzero(counts), _records.VALUE)
    values["amount"], values["slot"] = counts[counts > 0], np.nonzero(counts)[1]
    records = _records.Records(nodes, splits, np.zeros(0, _records.BRANCH), values)
    schema = Schema(1, {}, ("x",), (np.array(["even", "odd"]),))
    fitted = estimator()._adopt(schema, dt.Tree(records, 1, [2], True), {})
    return fitted, pd.DataFrame({"x": np.arange(depth + 1.0)})
