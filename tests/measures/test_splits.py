import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_diabetes, load_iris

from dtree_fast import C45Classifier, DecisionTreeClassifier, DecisionTreeRegressor, ID3Classifier
from dtree_fast import measures as m
from tests import reference
from tests.models import chain

from .weather import GAIN_RATIOS, GAINS, X, y


def test_the_weather_table():
    table = m.split_table(X, y)
    assert {row.column: round(row.gain, 3) for row in table} == GAINS
    assert {row.column: round(row.gain_ratio, 3) for row in table} == GAIN_RATIOS
    lines = str(table).splitlines()
    assert lines[0] == "14 rows, weight 14, entropy 0.940, Gini 0.459"
    assert " ".join(lines[2].split()) == "天气 下雨 | 多云 | 晴朗 0.694 0.247 1.577 0.156 0.343"
    assert table.to_frame().set_index("column")["gain"].idxmax() == "天气"


def test_the_whole_derivation_of_the_weather_tree():
    model = ID3Classifier().fit(X, y)
    found = {}
    for node in range(model.tree_.node_count):
        table = m.node_split_table(model, X, y, node)
        rows = model.decision_path(X).toarray()[:, node] == 1
        assert_allclose(table.gain, m.split_table(X[rows], y[rows]).gain)
        if model.tree_.depth[node] == 1:
            chosen = [(row.column, round(row.gain, 3)) for row in table if row.chosen]
            found[X["天气"][rows].unique().item()] = chosen
    assert found == {"多云": [], "下雨": [("风力", 0.971)], "晴朗": [("湿度", 0.971)]}
    assert (model.tree_.feature[0], model.get_n_leaves()) == (0, 5)
    assert model.predict(X).tolist() == y.tolist()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("criterion", "name"), [("entropy", "conditional_entropy"), ("gini", "gini_index")]
)
def test_a_numeric_column_gets_its_best_threshold(form, criterion, name):
    numbers, labels = load_iris(return_X_y=True)
    weights = np.random.default_rng(0).integers(0, 3, len(labels))
    table = m.split_table(form(numbers), labels, weights, criterion=criterion)
    for row, values in zip(table, numbers.T, strict=True):

        def measure(threshold, values=values):
            return getattr(m, name)(values <= threshold, labels, sample_weight=weights)

        assert row[name] == pytest.approx(min(map(measure, np.unique(values))))
        assert row[name] == pytest.approx(measure(row.threshold))


def test_the_textbooks_cart_split():
    table = m.split_table(X, y, criterion="gini", categorical_split="one_vs_rest")
    assert set(table[0].split.split(" | ")) == {"{多云}", "{下雨, 晴朗}"}
    best = [min(m.gini_index(X[name] == value, y) for value in set(X[name])) for name in X]
    assert_allclose(table.gini_index, best)


def test_splits_are_in_the_users_terms_and_missing_is_a_value():
    frame = pd.DataFrame(
        {
            "day": pd.to_datetime(["2020-01-01", "2020-01-03", None]),
            "grade": pd.Categorical(["low", "high", "high"], ["low", "high"], ordered=True),
            "flag": [True, False, False],
            "same": 1.0,
            "text": ["a", None, "a"],
        }
    )
    table = m.split_table(frame, list("abc"), base=3)
    expected = [
        "<= 2020-01-02 00:00:00 | (missing)",
        "<= low",
        "False | True",
        "(none)",
        "a | (missing)",
    ]
    assert table["split"] == expected
    assert_allclose(table.gain, [m.information_gain(frame[c], list("abc"), base=3) for c in frame])


@pytest.mark.parametrize("name", reference.names("j48"))
def test_every_node_of_c45_has_the_gain_that_j48_recorded(name):
    data = reference.load(name, ordinal=False)
    model = C45Classifier(pruning=None).fit(data.X, data.y)
    waiting = [(0, data.results("j48")["settings"]["unpruned"]["tree"])]
    for node, recorded in waiting:
        if "children" not in recorded:
            continue
        (row,) = (row for row in m.node_split_table(model, data.X, data.y, node) if row.chosen)
        assert row.column == recorded["feature"]
        assert (row.gain, row.gain_ratio) == pytest.approx(
            (recorded["gain"], recorded["gain_ratio"])
        )
        assert row.threshold == pytest.approx(recorded.get("threshold", np.nan), nan_ok=True)
        order = np.argsort(recorded.get("levels", [0, 1]))
        children = [recorded["children"][branch] for branch in order]
        if len(waiting) < 40:
            waiting += enumerate(children, model.tree_.first_child[node])


def test_cart_chose_the_least_gini_index_under_its_class_weights():
    numbers, labels = load_iris(return_X_y=True)
    model = DecisionTreeClassifier(class_weight={1: 3}).fit(numbers, labels)
    tree = model.tree_
    for node in np.flatnonzero(~tree.is_leaf):
        table = m.node_split_table(model, numbers, labels, node)
        children = tree.first_child[node] + np.arange(2)
        after = np.average(tree.impurity[children], weights=tree.weight[children])
        assert table.gini_index[table.chosen] == pytest.approx([after])
        assert table.gini_index.min() == pytest.approx(after)


def test_a_regression_node_shows_the_fall_in_squared_error():
    numbers, targets = load_diabetes(return_X_y=True)
    model = DecisionTreeRegressor(max_depth=2).fit(numbers, targets)
    table = m.node_split_table(model, numbers, targets)
    assert table.chosen[table.decrease.argmax()]
    for row, values in zip(table, numbers.T, strict=True):
        after = pd.Series(targets).groupby(values <= row.threshold).transform("var", ddof=0).mean()
        assert (row.impurity, row.decrease) == pytest.approx((after, targets.var() - after))


@pytest.mark.parametrize("categorical_split", ["multiway", "one_vs_rest", "subset"])
@pytest.mark.parametrize("criterion", ["entropy", "gini"])
def test_every_kind_of_split_finds_that_missing_is_the_signal(criterion, categorical_split):
    frame = pd.DataFrame({"size": [1, 2, None, None], "sort": ["a", "b", None, None]})
    table = m.split_table(
        frame, [0, 0, 1, 1], criterion=criterion, categorical_split=categorical_split
    )
    assert_allclose(table.gain, 1)
    assert all(split.endswith("(missing)") for split in table["split"])


@pytest.mark.parametrize("missing", ["learn", "surrogate"])
@pytest.mark.parametrize(
    ("Model", "name"), [(DecisionTreeClassifier, "labor"), (DecisionTreeRegressor, "cu.summary")]
)
def test_cart_chose_the_largest_decrease_despite_gaps(Model, name, missing):
    data = reference.load(name)
    model = Model(missing=missing, max_depth=4).fit(data.X, data.y)
    for node in np.flatnonzero(~model.tree_.is_leaf):
        table = m.node_split_table(model, data.X, data.y, node)
        assert table.decrease[table.chosen] == pytest.approx([table.decrease.max()])


def test_bad_requests_are_refused():
    model = ID3Classifier().fit(X, y)
    with pytest.raises(ValueError, match="node must be an int from 0 to 7"):
        m.node_split_table(model, X, y, 8)
    with pytest.raises(ValueError, match="No row of X reaches node 1"):
        m.node_split_table(model, X[:1], y[:1], 1)
    with pytest.raises(ValueError, match="label that the model never saw"):
        m.node_split_table(model, X[:1], ["也许"])
    with pytest.raises(ValueError, match="criterion must be one of"):
        m.split_table(X, y, criterion="best")
    with pytest.raises(ValueError, match="one target"):
        m.split_table(X, X)


def test_a_deep_node_needs_no_memory_for_the_rows_paths():
    rows, model = chain()
    tree = model.tree_
    node = int(np.flatnonzero((tree.depth == 4000) & ~tree.is_leaf)[0])
    tracemalloc.start()
    try:
        table = m.node_split_table(model, rows, np.arange(len(rows)) % 2, node)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert table.title.startswith(f"Node {node}: 1,001 rows")
    assert peak < 10e6  # The paths take 200 MB.
