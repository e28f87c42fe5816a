"""The global settings of scikit-learn and joblib."""

import multiprocessing

import joblib
import numpy as np
import pytest
import sklearn
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, cross_validate

import dtree_fast as dt
from dtree_fast._utils.threads import count_threads

rng = np.random.default_rng(0)
X, y, GROUPS = rng.normal(size=(90, 2)), rng.integers(0, 2, 90), np.arange(90) % 6


def needs(setting):
    return pytest.mark.skipif(setting not in sklearn.get_config(), reason="A later setting.")


def test_n_jobs_counts_threads_whatever_joblib_would_use(monkeypatch):
    cores = joblib.cpu_count()
    wanted = {None: 1, 1: 1, 2: 2, -1: cores, -2: max(cores - 1, 1), -10_000: 1}
    with joblib.parallel_config(backend="sequential"):
        assert {n_jobs: count_threads(n_jobs) for n_jobs in wanted} == wanted
    # As in a worker of multiprocessing.Pool.
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    assert {n_jobs: count_threads(n_jobs) for n_jobs in wanted} == wanted


@needs("sparse_interface")
@pytest.mark.parametrize(
    ("interface", "kind"), [("sparray", sparse.csr_array), ("spmatrix", sparse.csr_matrix)]
)
def test_paths_follow_the_sparse_interface(interface, kind):
    model = dt.DecisionTreeClassifier().fit(X, y)
    with sklearn.config_context(sparse_interface=interface):
        assert type(model.decision_path(X)) is type(model.tree_.decision_path(X)) is kind
        assert model.prune(dt.pruning.CostComplexity(scoring="f1", cv=2), X, y).get_n_leaves()


@pytest.mark.parametrize(
    "pruning", [None, "cost_complexity", dt.pruning.CostComplexity(cv=GroupKFold(2))]
)
def test_routed_groups_reach_the_pruner(pruning):
    model = dt.DecisionTreeClassifier(pruning=pruning)
    asked = {"return_estimator": True, "return_indices": True}
    with sklearn.config_context(enable_metadata_routing=True):
        found = cross_validate(model, X, y, cv=GroupKFold(3), params={"groups": GROUPS}, **asked)
    for fitted, rows in zip(found["estimator"], found["indices"]["train"], strict=True):
        expected = clone(model).fit(X[rows], y[rows], groups=GROUPS[rows])
        assert fitted.get_n_leaves() == expected.get_n_leaves()
        assert str(vars(fitted).get("pruning_path_")) == str(vars(expected).get("pruning_path_"))


@needs("enable_metadata_auto_requests")
def test_routed_weights_are_requested_as_by_scikit_learns_trees():
    weights = {"sample_weight": np.full(90, 2.0)}
    with sklearn.config_context(enable_metadata_routing=True):
        model = dt.DecisionTreeClassifier()
        found = cross_validate(model, X, y, cv=2, params=weights, return_estimator=True)
    assert [fitted.tree_.weight[0] for fitted in found["estimator"]] == [90, 90]
