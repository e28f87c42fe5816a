"""A fit on Dask gives the local tree."""

import os
import subprocess
import sys
import time
from contextlib import nullcontext

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, wait
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import dtree_fast as dt
from dtree_fast import pruning
from dtree_fast._fit import params
from dtree_fast._utils.progress import Progress
from dtree_fast.dask import _cluster, _fit, _levels, _sizes
from tests.dask.support import (
    AMOUNTS,
    LABELS,
    N_ROWS,
    PARTITIONINGS,
    WEIGHTS,
    X,
    held_keys,
    partitioned,
    two_workers,
    unreadable,
)
from tests.strategies import cart, cases


@pytest.fixture(autouse=True)
def smaller_nodes(monkeypatch):
    """Small nodes are never shared, so these tables would have hardly any shared levels."""
    monkeypatch.setattr(params, "SMALL_NODE_ROWS", 8)


def target_for(model):
    return AMOUNTS if isinstance(model, dt.DecisionTreeRegressor) else LABELS


def assert_same_model(one, other):
    for ours, theirs in zip(one.tree_.records, other.tree_.records, strict=True):
        for field in ours.dtype.names:
            # Columns that tie share the largest of their gains, which differ by rounding.
            rtol = 1e-12 if field == "improvement" else 0
            assert_allclose(ours[field], theirs[field], rtol, err_msg=field)
    assert one.tree_.is_weighted == other.tree_.is_weighted
    ours, theirs = one.tree_.unweighted, other.tree_.unweighted
    assert_array_equal(ours.rows, theirs.rows)
    size = abs(theirs.amounts).max()
    assert_allclose(ours.amounts.toarray(), theirs.amounts.toarray(), atol=1e-12 * size)
    assert one.schema_.to_json() == other.schema_.to_json()
    assert vars(one).keys() == vars(other).keys()


def check(model, X, y, weights=None, cuts=PARTITIONINGS["uneven"], hand_over_rows=300):
    lazy = [None if table is None else partitioned(table, cuts) for table in (X, y, weights)]
    fitted = dt.dask.fit(clone(model), *lazy, hand_over_rows=hand_over_rows)
    assert_same_model(fitted, clone(model).fit(X, y, weights))
    return fitted


@pytest.fixture
def levels(monkeypatch):
    """The number of nodes in each level that was split across the workers."""
    counts, split_level = [], _levels._Growth.split_level

    def counting(growth):
        counts.append(len(growth.shared))
        split_level(growth)

    monkeypatch.setattr(_levels._Growth, "split_level", counting)
    return counts


@pytest.mark.parametrize("cuts", PARTITIONINGS.values(), ids=PARTITIONINGS)
@pytest.mark.parametrize(
    "model", [cart("gini"), cart("squared_error"), dt.ID3Classifier()], ids=str
)
def test_workers_grow_the_local_tree(client, levels, model, cuts):
    weights = WEIGHTS if len(cuts) > 3 else None
    fitted = check(model, X, target_for(model), weights, cuts)
    assert len(levels) >= 3
    assert fitted.get_depth() > len(levels)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
def test_workers_grow_the_local_tree_under_a_loss(client, weights):
    loss = [[0, 40.5, 30], [1, 0, 1], [1, 2, 0]]
    model = cart("gini").set_params(loss=loss, max_depth=3, ccp_alpha=1e-3)
    fitted = check(model, X, LABELS, weights)
    labels = fitted.classes_[(fitted.predict_proba(X) @ fitted.tree_.loss).round(9).argmin(axis=1)]
    assert_array_equal(dt.dask.predict(fitted, partitioned(X)).compute(), labels)
    assert (labels != fitted.classes_[fitted.predict_proba(X).argmax(axis=1)]).any()


def test_workers_read_parquet_and_hand_over_by_default(client, levels, tmp_path):
    partitioned(X.assign(label=LABELS), PARTITIONINGS["even"]).to_parquet(tmp_path)
    table = dd.read_parquet(tmp_path)
    model = cart("entropy")
    assert dt.dask.fit(model, table.drop(columns="label"), table["label"]) is model
    whole = table.compute()
    assert_same_model(model, clone(model).fit(whole.drop(columns="label"), whole["label"]))
    assert levels
    assert not held_keys(client)


def test_an_adaptive_cluster_starts_its_first_worker():
    settings = {"n_workers": 0, "processes": False, "protocol": "tcp", "dashboard_address": None}
    settings["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with LocalCluster(host="127.0.0.1", **settings) as cluster, Client(cluster) as adaptive:
        cluster.adapt(minimum=0, maximum=1, interval="50ms")
        assert not adaptive.nthreads()
        check(cart("gini", max_depth=3), X, LABELS)


def test_x_and_y_stay_together_through_a_shuffle(client):
    table = pd.DataFrame({"x": np.arange(N_ROWS), "key": X["count"], "noise": X["narrow"]})
    shuffled = dd.from_pandas(table.assign(y=table["x"] >= 1234), npartitions=6).shuffle("key")
    model = dt.dask.fit(cart("gini"), shuffled[["noise", "x"]], shuffled["y"])
    assert model.tree_.threshold.tolist() == [1233.5, -2, -2]


def test_arrays_may_be_chunked_in_any_way(client):
    numbers = X[["size", "count", "narrow", "twin"]].to_numpy()
    y = (AMOUNTS > 1).to_numpy()
    lazy = da.from_array(numbers, (1700, 3)), da.from_array(y, 999)
    model = dt.dask.fit(cart("gini"), *lazy, WEIGHTS.to_numpy(), hand_over_rows=500)
    assert_same_model(model, cart("gini").fit(numbers, y, WEIGHTS))


def thresholds(client):
    """The bytes of results above which each worker spills."""
    found = client.run(lambda dask_worker: dask_worker.data.fast.n)
    return np.array([found[address] for address in sorted(found)])


def plugins(client):
    names = client.run_on_scheduler(
        lambda dask_scheduler: [*dask_scheduler.plugins, *dask_scheduler.worker_plugins]
    )
    return [name for name in names if name.startswith("dtree_fast")]


def spilling_at(client, n_bytes):
    cluster = _cluster._Workers(Progress(), client)
    cluster.leave_room(2**60, n_bytes, [])
    return cluster


@pytest.mark.parametrize("sizes", [(1000, 2000), (2000, 1000)])
def test_overlapping_fits_restore_the_usual_spilling(client, sizes):
    usual = thresholds(client)
    first, second = (spilling_at(client, size) for size in sizes)
    with second:
        with first:
            assert_array_equal(thresholds(client), min(sizes))
        assert_array_equal(thresholds(client), sizes[1])
    assert_array_equal(thresholds(client), usual)
    assert not plugins(client)


def test_a_lost_client_restores_the_usual_spilling(client):
    usual = thresholds(client)
    with Client(client.scheduler.address, set_as_default=False) as other:
        spilling_at(other, 1000)
        assert_array_equal(thresholds(client), 1000)
    deadline = time.monotonic() + 20
    while (thresholds(client) != usual).any() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert_array_equal(thresholds(client), usual)
    assert not plugins(client)


@pytest.mark.parametrize("as_frame", [False, True])
def test_persisted_partitions_may_be_reordered_and_repeated(client, as_frame):
    table, order = X[["size", "count"]], [2, 0, 2]
    lazy = partitioned(table if as_frame else table.to_numpy(), PARTITIONINGS["even"]).persist()
    lazy = lazy.partitions[order]
    model = dt.dask.fit(cart("gini", max_depth=4), lazy, LABELS[:3000])
    assert_same_model(model, clone(model).fit(lazy.compute(), LABELS[:3000]))


def test_full_workers_spill_early_until_the_fit_ends(client, monkeypatch):
    def with_limit(limit):
        def limited(progress):
            cluster = _cluster.current_cluster(progress)
            cluster.worker_memory = limit
            return cluster

        monkeypatch.setattr(_fit, "current_cluster", limited)

    usual, during, finish = thresholds(client), [], _levels._Growth.finish
    monkeypatch.setattr(
        _levels._Growth, "finish", lambda g: during.append(thresholds(client)) or finish(g)
    )
    monkeypatch.setattr(_sizes, "_IDLE_BYTES", 0)
    with_limit(1e6)
    check(cart("gini", max_depth=3), X, LABELS)
    assert (during[0] < usual).all()
    assert_array_equal(thresholds(client), usual)
    with_limit(1e5)
    with pytest.raises(MemoryError, match="4,000 rows"):
        check(cart("gini"), X, LABELS)


def test_a_lost_worker_costs_only_time(monkeypatch):
    split_level, killed = _levels._Growth.split_level, []

    def killing(growth):
        if growth.shared[0].depth == 2:
            address = growth.cluster.holders([growth.table.blocks[0].cells])[0]
            killed.append(client.run(os.getpid)[address])
            os.kill(killed[0], 9)
        split_level(growth)

    monkeypatch.setattr(_levels._Growth, "split_level", killing)
    with two_workers() as client, client.as_current():
        check(cart("squared_error"), X, AMOUNTS, WEIGHTS)
        assert killed[0] not in client.run(os.getpid).values()


def test_ctrl_c_releases_all_but_what_the_user_holds(client, monkeypatch):
    numbers = partitioned(X[["size", "count"]].to_numpy()).persist()
    wait(numbers)
    model, advance, seen = cart("squared_error"), Progress.advance, []

    def interrupt(progress, share):
        advance(progress, share)
        if progress._done > 0.45:
            seen.append(set(client.who_has()))
            raise KeyboardInterrupt

    monkeypatch.setattr(Progress, "advance", interrupt)
    with pytest.raises(KeyboardInterrupt) as traceback_kept:
        dt.dask.fit(model, numbers, partitioned(AMOUNTS), hand_over_rows=100)
    assert len(seen[0]) > numbers.npartitions
    assert not hasattr(model, "tree_")
    assert_array_equal(numbers.compute(), X[["size", "count"]])
    # The traceback keeps the user's array too, so that goes by hand.
    for future in client.futures_of(numbers):
        future.release()
    assert not held_keys(client)
    assert traceback_kept.traceback


def test_errors_and_warnings_reach_the_user_as_in_a_local_fit(client):
    numbers = np.zeros((N_ROWS, 4))
    numbers[3700, 3] = np.inf
    with pytest.raises(ValueError, match=r"Column 3 holds inf \(row 3700\)"):
        dt.dask.fit(cart("gini"), partitioned(numbers), partitioned(LABELS))
    with pytest.raises(ValueError, match="X has 4,000 rows, but y has 3,999"):
        dt.dask.fit(cart("gini"), partitioned(X), partitioned(LABELS[1:], [5]))
    spelled = X[["size"]].assign(colour=["red"] * 3999 + ["red "])
    with pytest.warns(UserWarning, match="look alike"):
        dt.dask.fit(cart("gini", max_depth=1), partitioned(spelled), partitioned(LABELS))


@pytest.mark.parametrize(
    "model", [cart("gini", max_depth=5), cart("poisson", max_depth=5)], ids=str
)
def test_predictions_keep_the_index_and_wait_to_be_asked(client, model):
    model = clone(model).fit(X, target_for(model))
    table = X.set_axis(np.arange(N_ROWS)[::-1]).iloc[:, ::-1]
    lazy, expected = dt.dask.predict(model, partitioned(table)), model.predict(X)
    model.set_params(max_depth=1).fit(X, target_for(model))
    answers = lazy.compute()
    assert_array_equal(answers, expected)
    assert answers.index.equals(table.index)
    assert answers.dtype == lazy.dtype


# Without a Client the same tasks run in this process, which is quick enough for many settings.

SETTINGS = [
    cart("entropy", max_depth=3),
    cart("gini", max_depth=6, class_weight="balanced", min_samples_leaf=0.01),
    cart("gini", categorical_split="one_vs_rest", categorical_features=["城市", "count"]),
    cart("gini", min_samples_split=0.05, min_weight_fraction_leaf=0.01, max_features=1.0),
    cart("gini", min_impurity_decrease=0.001, class_weight={"是": 3}),
    cart("gini", min_samples_split=5000),
    cart("gini", max_leaf_nodes=2),
    cart("gini", max_leaf_nodes=400),
    cart("entropy", max_leaf_nodes=37, min_impurity=0.4),
    cart("gini", ccp_alpha=0.001),
    cart("gini", pruning="pessimistic"),
    cart("gini", pruning=pruning.ErrorBased(raising=False)),
    cart("squared_error", pruning=pruning.CostComplexity(alpha=0.002)),
    cart("squared_error", max_leaf_nodes=90),
    cart("poisson", min_samples_leaf=4),
    cart("absolute_error", max_depth=7),
    dt.ID3Classifier(criterion="gain_ratio", min_gain=0.02, pruning="entropy_loss"),
    dt.ID3Classifier(numeric_split="intervals", pruning="minimum_error"),
    dt.ID3Classifier(max_leaf_nodes=45, categorical_features=["城市", "count", "twin", "narrow"]),
]


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["unweighted", "weighted"])
@pytest.mark.parametrize("model", SETTINGS, ids=str)
def test_every_supported_setting_gives_the_local_tree(model, weights):
    check(model, X, target_for(model), weights, cuts=[1500])


@given(
    case=cases(rows=(2, 120)),
    hand_over_rows=st.sampled_from([None, 1, 5, 30]),
    max_leaves=st.sampled_from([None, None, 4, 11]),
)
def test_ties_fall_as_in_a_local_fit(case, hand_over_rows, max_leaves):
    model = cart(case.criterion, max_leaf_nodes=max_leaves)
    check(model, case.X, case.target, case.weights, [1], hand_over_rows)


def test_targets_and_weights_are_scaled_as_a_whole():
    spread = np.where(np.arange(N_ROWS) < 2000, 1e-40, 1e100)
    check(cart("squared_error", max_depth=8), X, AMOUNTS * spread, WEIGHTS * 1e200)


def test_a_split_may_have_more_children_than_a_byte_counts():
    table = X[["flag"]].assign(level=np.arange(N_ROWS) % 300)
    model = dt.ID3Classifier(categorical_features=["level"])
    assert check(model, table, LABELS, hand_over_rows=13).tree_.n_children[0] == 300


@pytest.mark.parametrize("last", ["7", "seven"])
def test_an_array_of_text_is_judged_as_a_whole(last):
    table = X[["count", "twin"]].to_numpy().astype(str).astype(object)
    table[-1, 1] = last
    with pytest.warns(UserWarning, match="is text") if last == "seven" else nullcontext():
        fitted = check(cart("gini", max_depth=3), table, LABELS.to_numpy(object))
    assert fitted.schema_.n_levels.all() == (last == "seven")


def test_partitions_may_have_their_own_categories():
    table = partitioned(X[["城市", "size"]].fillna({"城市": "无"})).astype({"城市": "category"})
    model = dt.dask.fit(cart("gini", categorical_features="from_dtype"), table, LABELS)
    assert_same_model(model, clone(model).fit(table.compute(), LABELS))
    assert model.schema_.n_levels[0] == 7


def test_little_memory_makes_small_tasks(monkeypatch, levels):
    monkeypatch.setattr(_cluster, "MEMORY_LIMIT", 500_000)
    check(cart("gini", max_depth=9), X, LABELS, hand_over_rows=None)
    assert len(levels) >= 4


@pytest.mark.parametrize(
    ("model", "y", "weights"),
    [
        (cart("squared_error"), AMOUNTS, WEIGHTS),
        (cart("squared_error"), partitioned(X[["count", "twin"]]), None),
        (cart("absolute_error"), AMOUNTS, None),
        (cart("gini", class_weight="balanced"), LABELS, None),
    ],
    ids=["weights", "outputs", "medians", "class_weight"],
)
def test_the_memory_check_counts_targets_and_weights(monkeypatch, model, y, weights):
    cluster = _cluster.Cluster(Progress())
    cluster.worker_memory = _sizes._IDLE_BYTES + 70 * N_ROWS
    monkeypatch.setattr(_fit, "current_cluster", lambda progress: cluster)
    table = partitioned(X[["size"]])
    dt.dask.fit(cart("gini", max_depth=1), table, LABELS)
    with pytest.raises(MemoryError, match="4,000 rows"):
        dt.dask.fit(model, table, y, weights)


def test_a_partition_that_comes_back_changed_is_noticed():
    seen = dt.dask._inputs.survey(X)
    with pytest.raises(RuntimeError, match="in another order"):
        dt.dask._inputs.cut_columns(range(2), seen, X.iloc[::-1])


def test_progress_rises_to_the_end(monkeypatch, capsys):
    shares, advance = [], Progress.advance
    monkeypatch.setattr(
        Progress, "advance", lambda p, share: (shares.append(share), advance(p, share))
    )
    dt.dask.fit(cart("gini", verbose=True), partitioned(X), LABELS, hand_over_rows=300)
    assert min(shares) >= -1e-12
    assert sum(shares) == pytest.approx(1)
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (dt.C45Classifier(), "C45Classifier"),
        (cart("gini", max_features="sqrt"), "max_features"),
        (cart("gini", splitter="random"), "splitter"),
        (cart("gini", splitter="lookahead", max_depth=2), "splitter='lookahead'"),
        (cart("gini", forced_splits=0), "forced_splits"),
        (cart("gini", missing="surrogate"), "missing"),
        (dt.ID3Classifier(missing="blend"), "missing"),
        (cart("gini", monotonic_cst=[1, 0, 0]), "monotonic_cst"),
        (cart("gini", pruning="reduced_error"), "pruning"),
        (cart("gini", pruning="cost_complexity"), "pruning"),
        (cart("gini", pruning="error_based"), "raising=False"),
        (cart("squared_error", pruning="pessimistic"), "Pessimistic"),
        (cart("gini", max_depth=0), "max_depth"),
        (cart("gini", categorical_features=[3]), "categorical_features"),
    ],
    ids=str,
)
def test_unsupported_settings_are_refused_before_any_work(model, name):
    with pytest.raises(ValueError, match=name):
        dt.dask.fit(model, unreadable(), np.zeros(10))


def test_bad_arguments_are_refused():
    model, y = cart("gini"), np.zeros(10)
    with pytest.raises(ValueError, match="hand_over_rows"):
        dt.dask.fit(model, unreadable(), y, hand_over_rows=0)
    with pytest.raises(TypeError, match="X must be a Dask"):
        dt.dask.fit(model, X, LABELS)
    with pytest.raises(TypeError, match="NumPy chunks"):
        dt.dask.fit(model, da.ones((10, 2)).map_blocks(sparse.csr_matrix), y)
    with pytest.raises(ValueError, match="X is empty"):
        dt.dask.fit(model, partitioned(X[:0], [0]), partitioned(LABELS[:0], [0]))
    with pytest.raises(NotFittedError):
        dt.dask.predict(model, unreadable())
    model.fit(np.eye(3), [0, 1, 2])
    assert dt.dask.predict(model, unreadable()).shape == (10,)
    with pytest.raises(ValueError, match="X has 2 features"):
        dt.dask.predict(model, unreadable(2))
    with pytest.raises(ValueError, match="method"):
        dt.dask.predict(model, unreadable(), method="fit")


@pytest.mark.parametrize("as_frame", [False, True])
def test_predictions_of_every_shape(as_frame):
    table = X[["size", "count"]] if as_frame else X[["size", "count"]].to_numpy()
    both = pd.concat([LABELS, X["flag"]], axis=1)
    for y, method in [(LABELS, "predict"), (LABELS, "predict_proba"), (both, "predict")]:
        model = cart("gini", max_depth=4).fit(table, y)
        lazy = dt.dask.predict(model, partitioned(table), method=method)
        assert_array_equal(lazy.compute(), getattr(model, method)(table))


def test_dask_is_imported_only_when_it_is_used():
    code = "import sys, dtree_fast as dt; assert 'dask' not in sys.modules; dt.dask.fit"
    subprocess.run([sys.executable, "-c", code], check=True)
