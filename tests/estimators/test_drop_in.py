"""Changing the import is the whole migration from scikit-learn."""

import inspect

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import tree as reference
from sklearn.datasets import load_diabetes, load_digits, load_iris
from sklearn.ensemble import AdaBoostClassifier, AdaBoostRegressor, BaggingClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import dtree_fast as dt
from tests.strategies import CLASS_CRITERIA, CRITERIA, assert_same_tree, cart, cases

ESTIMATORS = [
    dt.DecisionTreeClassifier,
    dt.DecisionTreeRegressor,
    dt.ID3Classifier,
    dt.C45Classifier,
]


@parametrize_with_checks([kind() for kind in ESTIMATORS])
def test_estimator_checks(estimator, check):
    check(estimator)


def problem(criterion, n_outputs=1, n_rows=600):
    """Continuous weights and large nodes keep gains from tying."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 4)).astype(np.float32)
    y = np.exp((X @ rng.normal(size=(4, n_outputs)) + rng.normal(size=(n_rows, n_outputs))) / 2)
    y = rng.random(y.shape) < 0.2 + 0.6 * (y > 1) if criterion in CLASS_CRITERIA else y
    return X, y.squeeze() * 1, rng.uniform(0.5, 2, n_rows)


def fit_both(criterion, X, y, weights, **parameters):
    ours = cart(criterion, **{"min_samples_leaf": 20} | parameters)
    kind = getattr(reference, type(ours).__name__)
    theirs = kind(criterion=criterion, random_state=0, **{"min_samples_leaf": 20} | parameters)
    return ours.fit(X, y, weights), theirs.fit(X, y, weights)


def assert_agree(ours, theirs, X):
    assert (ours.get_depth(), ours.get_n_leaves()) == (theirs.get_depth(), theirs.get_n_leaves())
    assert_allclose(ours.predict(X), theirs.predict(X))
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)
    # The decision_path of scikit-learn 1.6 misroutes NaN, so its lengths come from the leaves.
    lengths = theirs.tree_.compute_node_depths()[theirs.apply(X)]
    assert_array_equal(np.ravel(ours.decision_path(X).sum(axis=1)), lengths)
    for name in ("value", "impurity", "n_node_samples", "weighted_n_node_samples"):
        at_leaves = [getattr(model.tree_, name)[model.apply(X)] for model in (ours, theirs)]
        assert_allclose(*at_leaves, atol=1e-10)


@pytest.mark.parametrize("criterion", CRITERIA[:4])
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"max_depth": 3},
        {"min_samples_split": 0.3},
        {"min_samples_leaf": 0.1},
        {"min_weight_fraction_leaf": 0.12},
        {"max_leaf_nodes": 7},
        {"min_impurity_decrease": 0.004},
        {"ccp_alpha": 0.004},
        {"monotonic_cst": [1, -1, 0, 1]},
        {"monotonic_cst": [-1, 0, 0, 1], "max_leaf_nodes": 6},
    ],
    ids=str,
)
def test_each_parameter_has_scikit_learns_meaning(criterion, parameters):
    X, y, weights = problem(criterion)
    assert_agree(*fit_both(criterion, X, y, weights, **parameters), X)


@pytest.mark.parametrize("criterion", CRITERIA[:4])
@pytest.mark.parametrize("weighted", [False, True])
def test_several_outputs_agree_with_scikit_learn(criterion, weighted):
    X, y, weights = problem(criterion, n_outputs=3)
    assert_agree(*fit_both(criterion, X, y, weights if weighted else None, max_depth=3), X)


def test_absolute_error_agrees_with_scikit_learn():
    X, y, weights = problem("absolute_error")
    ours, theirs = fit_both("absolute_error", X, y, weights, max_depth=3)
    assert_allclose(ours.predict(X), theirs.predict(X))


def test_learned_directions_of_nan_agree_with_scikit_learn():
    X, y, weights = problem("squared_error")
    X[np.random.default_rng(1).random(X.shape) < 0.2] = np.nan
    assert_agree(*fit_both("squared_error", X, y, weights, max_depth=3), X)


@pytest.mark.parametrize(
    ("n_outputs", "class_weight"),
    [(1, "balanced"), (1, {0: 3}), (2, "balanced"), (2, [{0: 2, 1: 1}, {0: 1, 1: 5}])],
)
def test_class_weights_agree_with_scikit_learn(n_outputs, class_weight):
    X, y, weights = problem("gini", n_outputs)
    ours, theirs = fit_both("gini", X, y, weights, class_weight=class_weight)
    assert_agree(ours, theirs, X)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))


@pytest.mark.parametrize("name", ["DecisionTreeClassifier", "DecisionTreeRegressor"])
def test_every_parameter_method_and_attribute_is_there(name):
    X, y = load_iris(return_X_y=True, as_frame=True)
    ours, theirs = (
        getattr(module, name)(max_features="sqrt").fit(X, y) for module in (dt, reference)
    )
    assert {n for n in dir(theirs) if not n.startswith("_")} <= set(dir(ours))
    assert ours.max_features_ == theirs.max_features_
    for method in ("fit", "predict", "apply", "decision_path", "cost_complexity_pruning_path"):
        expected = list(inspect.signature(getattr(theirs, method)).parameters)
        assert (
            list(inspect.signature(getattr(ours, method)).parameters)[: len(expected)] == expected
        )
    defaults = theirs.get_params() | {"categorical_features": "auto"}
    assert defaults.items() <= ours.get_params().items()


def test_friedman_mse_warns_and_grows_the_squared_error_tree():
    X, y = load_diabetes(return_X_y=True)
    with pytest.warns(FutureWarning, match="squared_error"):
        model = dt.DecisionTreeRegressor(criterion="friedman_mse").fit(X, y)
    assert_same_tree(model, dt.DecisionTreeRegressor().fit(X, y))


@given(cases(outputs=[1]), st.sampled_from([1, -1]), st.sampled_from(["best", "random"]))
def test_monotonic_predictions_never_go_the_wrong_way(case, sign, splitter):
    is_classifier = case.criterion in CLASS_CRITERIA
    signs = [sign] + [0] * (case.X.shape[1] - 1)
    model = cart(case.criterion, monotonic_cst=signs, splitter=splitter, random_state=0)
    model.fit(case.X, case.target > 0 if is_classifier else case.target, case.weights)
    grid = np.linspace(-2, 8, 21).tolist() + np.linspace(9, 1000, 40).tolist()
    probes = np.repeat(case.X, len(grid), axis=0)
    probes[:, 0] = np.tile(grid, len(case.X))
    predicted = model.predict_proba(probes)[:, -1] if is_classifier else model.predict(probes)
    assert (sign * np.diff(predicted.reshape(len(case.X), -1)) >= 0).all()


@given(cases(), st.sampled_from([{"splitter": "random"}, {"max_features": 1}]), st.booleans())
def test_random_trees_are_repeatable_complete_and_alike_on_sparse_input(case, settings, nominal):
    settings = settings | {"categorical_features": [0] if nominal else None}
    model = cart(case.criterion, random_state=4, **settings).fit(case.X, case.target, case.weights)
    again = cart(case.criterion, random_state=4, **settings)
    if nominal:
        assert_same_tree(model, again.fit(case.X, case.target, case.weights))
    else:
        again.fit(sparse.csr_array(case.X), case.target, case.weights)
        assert_array_equal(model.apply(case.X), again.apply(case.X))
    rows = case.weights > 0
    counts = np.bincount(model.apply(case.X[rows]), minlength=model.tree_.node_count)
    assert_array_equal(counts, model.tree_.n_node_samples * model.tree_.is_leaf)
    if case.criterion != "poisson":
        full = cart(case.criterion).fit(case.X, case.target, case.weights)
        assert_allclose(
            model.tree_.value[model.apply(case.X[rows])], full.tree_.value[full.apply(case.X[rows])]
        )


def test_random_thresholds_and_drawn_columns_are_uniform():
    X, y = np.tile([[0.0], [10.0]], (1, 4)), [0, 1]
    trees = [
        dt.DecisionTreeClassifier(splitter="random", max_features=1, random_state=seed)
        .fit(X, y)
        .tree_
        for seed in range(2000)
    ]
    assert_allclose(np.bincount([tree.feature[0] for tree in trees]), 500, atol=70)
    assert_allclose(
        np.histogram([tree.threshold[0] for tree in trees], 4, (0, 10))[0], 500, atol=70
    )


def test_grid_search_over_a_pipeline_finds_a_deep_enough_tree():
    pipeline = make_pipeline(StandardScaler(), dt.DecisionTreeClassifier())
    search = GridSearchCV(pipeline, {"decisiontreeclassifier__max_depth": [1, 3]})
    search.fit(*load_iris(return_X_y=True))
    assert search.best_params_ == {"decisiontreeclassifier__max_depth": 3}
    assert search.best_score_ > 0.94


@pytest.mark.parametrize(
    "ensemble",
    [
        BaggingClassifier(dt.DecisionTreeClassifier(max_features="sqrt"), 30, random_state=0),
        AdaBoostClassifier(dt.DecisionTreeClassifier(max_depth=6), n_estimators=30),
        AdaBoostClassifier(dt.C45Classifier(), n_estimators=10),
    ],
)
def test_ensembles_beat_one_tree(ensemble):
    X, y = load_digits(return_X_y=True)
    single = cross_val_score(dt.DecisionTreeClassifier(), X, y, cv=2).mean()
    assert cross_val_score(ensemble, X, y, cv=2).mean() > single + 0.06


def test_boosted_regression_beats_one_tree():
    X, y = load_diabetes(return_X_y=True)
    tree = dt.DecisionTreeRegressor(max_depth=3)
    boosted = AdaBoostRegressor(tree, random_state=0)
    assert cross_val_score(boosted, X, y).mean() > cross_val_score(tree, X, y).mean() + 0.05


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("criterion", "mse"),
        ("splitter", None),
        ("max_depth", 0),
        ("max_depth", 2.5),
        ("min_samples_split", 1),
        ("min_samples_leaf", 1.0),
        ("min_weight_fraction_leaf", 0.6),
        ("max_features", "auto"),
        ("max_leaf_nodes", 1),
        ("min_impurity_decrease", float("nan")),
        ("min_impurity", -1),
        ("ccp_alpha", -0.1),
        ("random_state", "seed"),
        ("class_weight", "even"),
        ("class_weight", {0: -1}),
        ("class_weight", {0: 0, 1: 0}),
        ("class_weight", {"0": 2}),
        ("class_weight", [{0: 1}, {0: 1}]),
        ("monotonic_cst", [1]),
        ("monotonic_cst", [2, 0]),
        ("categorical_split", "all"),
        ("missing", "drop"),
        ("n_jobs", 0),
    ],
)
def test_a_bad_parameter_is_named_and_the_earlier_model_survives(name, value):
    model = dt.DecisionTreeClassifier().fit([[0], [1]], ["a", "b"]).set_params(**{name: value})
    with pytest.raises(ValueError, match=name):
        model.fit([[0, 1], [1, 0]], [0, 1])
    assert model.predict([[0], [1]]).tolist() == ["a", "b"]


@pytest.mark.parametrize(("y", "cause"), [([-1, 2], "negative"), ([0, 0], "not positive")])
def test_poisson_refuses_targets_that_are_not_counts(y, cause):
    with pytest.raises(ValueError, match=cause):
        dt.DecisionTreeRegressor(criterion="poisson").fit([[0], [1]], y)
