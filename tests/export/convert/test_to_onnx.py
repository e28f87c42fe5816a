"""In onnxruntime, a converted model gives the answers of `predict`."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.tree import DecisionTreeClassifier as TheirTree

import dtree_fast as dt

from ...models import RECIPES, chain, fitted, mixed_table, new_rows

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")
UNITS = {"Days": "D", "Microseconds": "us", "Nanoseconds": "ns"}


def feed(declared, cells, missing_text):
    """A column in the form that the input's type and note ask for."""
    kind = declared.type.tensor_type.elem_type
    if kind == onnx.TensorProto.STRING:
        return np.array([missing_text if pd.isna(cell) else str(cell) for cell in cells], object)
    if kind == onnx.TensorProto.DOUBLE:
        return np.array([np.nan if pd.isna(cell) else cell for cell in cells], np.float64)
    unit = UNITS.get(declared.doc_string.replace(",", "").split()[0])
    if unit is None:
        return cells.fillna(-(2**63)).to_numpy(np.int64)
    if cells.dtype.kind == "m":
        return cells.to_numpy(f"m8[{unit}]").view(np.int64)
    return pd.to_datetime(cells, utc=True).dt.tz_localize(None).to_numpy(f"M8[{unit}]").view("i8")


def session_of(converted):
    onnx.checker.check_model(converted, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(converted.SerializeToString(), options)


def assert_agrees(model, X, missing_text=""):
    converted = dt.to_onnx(model, missing_text=missing_text)
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).add_prefix("feature_")
    inputs = {i.name: feed(i, frame[i.name], missing_text) for i in converted.graph.input}
    session, expected = session_of(converted), model.predict(X)
    for rows in (slice(None), slice(1), slice(0)):
        some = {name: cells[rows] for name, cells in inputs.items()}
        if not hasattr(model, "predict_proba"):
            assert_array_equal(session.run(["prediction"], some)[0], expected[rows], strict=True)
            continue
        label, probabilities = session.run(["label", "probabilities"], some)
        assert_array_equal(label, expected[rows])
        shares = model.predict_proba(X)
        shares = np.hstack(shares) if isinstance(shares, list) else shares
        assert_allclose(probabilities, shares[rows], rtol=0, atol=1e-14)
    return converted


@pytest.mark.parametrize("gaps", [0, 0.1])
@pytest.mark.parametrize("name", RECIPES)
def test_every_kind_of_tree_on_gaps_and_unseen_levels(name, gaps):
    assert_agrees(fitted(name, gaps), new_rows())


@pytest.mark.parametrize(
    "kind",
    [
        "RandomForestClassifier",
        "ExtraTreesClassifier",
        "RandomForestRegressor",
        "ExtraTreesRegressor",
    ],
)
@pytest.mark.parametrize("n_trees", [1, 12])
def test_forests(kind, n_trees):
    X, label, amount = mixed_table()
    model = getattr(dt, kind)(n_trees, min_samples_leaf=3, random_state=0)
    assert_agrees(model.fit(X, amount if "Regressor" in kind else label), new_rows())


@pytest.mark.parametrize(
    "model",
    [
        dt.DecisionTreeClassifier(max_depth=8),
        dt.DecisionTreeClassifier(max_depth=8, categorical_split="subset"),
        dt.ID3Classifier(),
        dt.C45Classifier(pruning=None),
    ],
    ids=["pooled", "subset", "id3", "c45"],
)
def test_thousands_of_levels(model):
    rng = np.random.RandomState(0)
    codes = np.r_[rng.randint(3000, size=9000), rng.randint(20, size=3000)]
    X = pd.DataFrame({"zip": [f"z{code}" for code in codes], "x": rng.rand(len(codes))})
    model.fit(X.mask(rng.rand(*X.shape) < 0.01), (codes % 3 == 0) ^ (X["x"] > 0.9))
    assert len(model.tree_.branches) > (
        10 if getattr(model, "categorical_split", 0) == "auto" else 2000
    )
    new = pd.DataFrame({"zip": [f"z{code}" for code in range(3100)], "x": rng.rand(3100)})
    assert_agrees(model, new.mask(rng.rand(*new.shape) < 0.02))


def test_a_new_level_goes_with_the_rare_ones_and_a_gap_does_not():
    shops = [f"big{i % 14}" for i in range(700)] + [f"rare{i}" for i in range(200)] + [None] * 50
    X = pd.DataFrame({"shop": shops})
    model = dt.DecisionTreeClassifier(max_depth=1).fit(
        X, X["shop"].str.startswith("rare", na=False)
    )
    new = pd.DataFrame({"shop": ["new", None, "big1", "rare1"]})
    assert model.predict(new).tolist() == [True, False, False, True]
    session = session_of(assert_agrees(model, new))
    gaps = np.array(["", None, np.nan, pd.NA, "new"], object)
    assert session.run(["label"], {"shop": gaps})[0].tolist() == [False] * 4 + [True]


@pytest.mark.parametrize(
    "model", [dt.DecisionTreeClassifier(), dt.ID3Classifier(numeric_split="intervals")]
)
def test_values_on_a_threshold_and_one_step_beside_it(model):
    rng = np.random.RandomState(0)
    tree = model.fit(1 + np.sort(rng.rand(900, 1), 0) * 1e-9, np.arange(900) // 30).tree_
    edges = np.r_[tree.splits["threshold"], tree.branches["key"]]
    edges = edges[np.isfinite(edges)]
    assert len(edges) > 20
    assert_agrees(model, np.r_[edges, np.nextafter(edges, 9), np.nextafter(edges, -9)][:, None])


@pytest.mark.parametrize("y", [[0, 0, 0, 0], [0, 1, 2, 2], [0, 0, 1, 2], [0, 0, 1, 1]])
@pytest.mark.parametrize("kind", [dt.DecisionTreeClassifier, dt.DecisionTreeRegressor])
@pytest.mark.parametrize("cells", [[1.0, 2, 3, 4], list("abcd")])
def test_one_leaf_and_a_root_with_leaf_children(kind, cells, y):
    X = pd.DataFrame({"a": cells})
    assert_agrees(kind().fit(X, y), X)


def test_a_deep_tree():
    X, model = chain(300)
    assert_agrees(model, X)


STAMPS = pd.Series(pd.to_datetime(["1969-12-31", None, "2024-02-29", "2024-03-01"]))
COLUMNS = {
    "booleans": pd.array([True, None, False, True], "boolean"),
    "dates": [date(1969, 1, 1), None, date(2024, 2, 29), date(2024, 3, 1)],
    "stamps": STAMPS,
    "zoned": STAMPS.dt.tz_localize("Asia/Shanghai"),
    "nanoseconds": pd.Timestamp("2024-01-01").as_unit("ns") + pd.to_timedelta([1, None, 2, 3]),
    "durations": pd.to_timedelta([-5, None, 2, 3], "s"),
    "large": pd.array([-(2**62), None, 1 - 2**62, 2 - 2**62], "Int64"),
    "ordinal": pd.Categorical(["L", None, "S", "M"], ["S", "M", "L"], ordered=True),
    "ordinal_numbers": pd.Categorical([1, None, 5, 3], [5, 1, 3], ordered=True),
    "bins": pd.cut([1, np.nan, 5, 9], [0, 2, 6, 10]),
    "numbered": pd.Categorical([0, None, 30, 20]),
    "mixed": pd.Series([0, None, "4+", 2], dtype=object),
    "odd_text": ["None", None, "北京", "a\nb"],
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_every_kind_of_column(kind):
    X = pd.DataFrame({"a": COLUMNS[kind]})
    model = dt.DecisionTreeRegressor().fit(X, [1.0, 5.0, 2.0, 4.0])
    assert model.get_n_leaves() >= 3
    assert_agrees(model, X)


def test_numbered_levels_match_as_in_predict():
    X = pd.DataFrame({"a": np.float32([0.1, 0.2, 0, np.nan])})
    model = dt.DecisionTreeRegressor(categorical_features="all").fit(X, [1.0, 2, 3, 4])
    assert_agrees(model, pd.DataFrame({"a": [0.1, float(np.float32(0.2)), -0.0, 7, np.nan]}))


@pytest.mark.parametrize(
    "kind", [dt.DecisionTreeClassifier, dt.DecisionTreeRegressor, dt.RandomForestClassifier]
)
def test_several_outputs(kind):
    X, _, amount = mixed_table()
    y = np.column_stack([amount.astype(int), 10 * (X["age"] > 40)])
    assert_agrees(kind(max_depth=4, random_state=0).fit(X, y), new_rows())


def test_only_tested_columns_are_inputs_and_their_lengths_must_agree():
    X = pd.DataFrame({"label": 0, "_1": [0, 0, 1, 1], "年龄": [0, 1, 0, 1]})
    converted = assert_agrees(dt.DecisionTreeClassifier().fit(X, list("abcd")), X)
    assert [declared.name for declared in converted.graph.input] == ["_1", "年龄"]
    with pytest.raises(Exception, match="Concat"):
        session_of(converted).run(None, {"_1": np.zeros(2), "年龄": np.zeros(3)})


def test_empty_text_as_a_level_needs_another_mark_for_gaps():
    X = pd.DataFrame({"a": ["", "b", None]})
    model = dt.DecisionTreeClassifier().fit(X, [0, 1, 2])
    with pytest.raises(ValueError, match=r"column 'a', which has the level ''.*missing_text"):
        dt.to_onnx(model)
    assert_agrees(model, X, missing_text="?")


@pytest.mark.filterwarnings("ignore:Column 'a' holds both")
@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ({"label": [0, 1]}, [0, 1], "column 'label', because an output has that name"),
        ({"": [0, 1]}, [0, 1], "column '', because an input needs a name"),
        ({"a": pd.Categorical(STAMPS[2:])}, [0, 1], "column 'a', which has dates"),
        ({"a": pd.Categorical([2**60, 2**60 + 1])}, [0, 1], "column 'a', which has levels beyond"),
        ({"a": [2**70, 2**70 + 1]}, [0, 1], "column 'a', which holds integers beyond"),
        ({"a": [1, "1"]}, [0, 1], "column 'a', which has two levels"),
        ({"a": ["\udc80", "b"]}, [0, 1], "column 'a', which has text that is not valid"),
        ({"a": [0, 1]}, STAMPS[2:], "class labels such as .*2024-03-01"),
    ],
)
def test_what_onnx_cannot_express_is_refused_by_name(X, y, message):
    with pytest.raises(ValueError, match=f"ONNX cannot express (the )?{message}"):
        dt.to_onnx(dt.DecisionTreeClassifier().fit(X, y))


def test_only_our_fitted_models_are_converted():
    with pytest.raises(NotFittedError):
        dt.to_onnx(dt.RandomForestClassifier())
    with pytest.raises(TypeError, match="Expected a dtree_fast estimator"):
        dt.to_onnx(TheirTree())
