"""Columns of many levels: where rare and new levels go, and lists that stay short."""

import re
from functools import cache

import numpy as np
import pandas as pd
import pytest

import dtree_fast as dt
from tests.export.test_digits import picture_text
from tests.oracles.rules import reads_true, share_of

RARE = [f"rare{k}" for k in range(2000)]


@cache
def two_common_shops():
    X = pd.DataFrame({"shop": ["big", "vast"] * 500 + RARE})
    return dt.DecisionTreeClassifier().fit(X, ["yes"] * 1000 + ["no"] * 2000)


def test_every_export_says_where_rare_and_new_levels_go():
    model = two_common_shops()
    assert "shop not in {big, vast}  [with rare and new levels]" in dt.export_text(model)
    assert r"not in {big, vast}\nwith rare and new levels" in dt.export_graphviz(model)
    assert "none of big, vast\nwith rare and new levels" in picture_text(model)
    rules = dt.export_rules(model)
    assert {rule.premise for rule in rules} == {"shop in {big, vast}", "shop not in {big, vast}"}
    assert "new levels go with them" in str(rules)
    explained = dt.explain(model, pd.DataFrame({"shop": ["rare7", "fresh", "big"]}))
    assert [str(row.reasons[0]) for row in explained] == [
        "shop = rare7 is rare here, so it went with the rare levels: shop not in {big, vast}",
        "shop = fresh is unseen, so it went with the rare levels: shop not in {big, vast}",
        "shop in {big, vast} (shop = big)",
    ]


def test_long_lists_are_cut_short_and_counted():
    codes = np.arange(24_000) % 1200
    X = pd.DataFrame({"shop": [f"s{code}" for code in codes]})
    model = dt.DecisionTreeClassifier().fit(X, codes < 500)
    for text in (dt.export_text(model), dt.export_graphviz(model), str(dt.export_rules(model))):
        assert len(text) < 1500
        assert text.count("... 470 more") == 2
    assert len(re.findall(r"s\d+", dt.export_text(model, max_levels=None))) == 2 * 500
    assert len(picture_text(model)) < 400
    assert sorted(len(rule.conditions[0].levels) for rule in dt.export_rules(model)) == [500, 700]


@pytest.mark.parametrize("split", ["auto", "subset"])
def test_rules_place_rare_new_and_missing_levels_as_the_model_does(split):
    rng = np.random.default_rng(0)
    codes = rng.zipf(1.3, 1500) % 150
    X = pd.DataFrame({"shop": [f"s{code}" if code else None for code in codes]})
    X["size"] = rng.integers(0, 5, len(X))
    y = rng.normal(size=150)[codes] + X["size"] / 3
    model = dt.DecisionTreeRegressor(max_leaf_nodes=30, categorical_split=split).fit(X, y)
    assert (model.tree_.splits["on_unlisted"] >= 0).any() == (split == "auto")
    rules, known = dt.export_rules(model, max_levels=None), model.schema_.columns[0].levels
    new = pd.DataFrame({"shop": [*known, *["fresh", None] * 5]})
    new["size"] = np.arange(len(new)) // 2 % 5
    for row, leaf in zip(new.to_dict("records"), model.apply(new), strict=True):
        assert [rule.node for rule in rules if share_of(rule, row, {"shop": known})] == [leaf]
        if row["shop"] == "fresh":  # The notes say which holds.
            row["shop"] = "any new level" if split == "auto" else None
        read = [r.node for r in rules if all(reads_true(str(c), row) for c in r.conditions)]
        assert read == [leaf]
