"""A fit on Dask warns of rows that do not line up, and of a target in X, as a local fit does."""

import numpy as np
import pytest
from sklearn.base import clone

import dtree_fast as dt
from tests.dask.support import AMOUNTS, LABELS, WEIGHTS, X, partitioned

STUMPS = [dt.DecisionTreeRegressor(max_depth=1), dt.RandomForestRegressor(1, max_depth=1)]
each_stump = pytest.mark.parametrize("model", STUMPS, ids=["tree", "forest"])
ORDER = np.random.default_rng(0).permutation(len(X))
NUMBERS = X[["size", "count"]]


@each_stump
@pytest.mark.parametrize("hold", [partitioned, lambda column: column], ids=["lazy", "in memory"])
@pytest.mark.parametrize("subject", ["y", "sample_weight"])
def test_an_index_in_another_order(client, model, hold, subject):
    given = {"y": AMOUNTS, "sample_weight": WEIGHTS}
    given[subject] = given[subject].iloc[ORDER]
    with pytest.warns(UserWarning, match=f"The index of {subject} has the same labels") as caught:
        dt.dask.fit(clone(model), partitioned(NUMBERS), *map(hold, given.values()))
    assert len(caught) == 1


@each_stump
@pytest.mark.filterwarnings("error::UserWarning")
def test_rows_that_were_shuffled_together_line_up(model):
    table, y = partitioned(NUMBERS.iloc[ORDER]), AMOUNTS.iloc[ORDER]
    for held in (y, partitioned(y), partitioned(y, [7]), partitioned(y.to_numpy())):
        assert dt.dask.fit(clone(model), table, held).n_features_in_ == 2


@pytest.mark.parametrize(
    ("model", "leak", "weights"),
    [
        (STUMPS[0], {"copy": AMOUNTS}, None),
        (STUMPS[0], {"amount": np.log(AMOUNTS)}, WEIGHTS),
        (STUMPS[1], {"copy": AMOUNTS}, None),
        (dt.DecisionTreeClassifier(), {"copy": LABELS}, WEIGHTS),
    ],
    ids=["copy", "logarithm", "forest", "labels"],
)
def test_a_column_that_holds_the_target(client, model, leak, weights):
    y = LABELS if isinstance(model, dt.DecisionTreeClassifier) else AMOUNTS
    table = X[["size"]].assign(**leak)  # Each block then has one column.
    with pytest.warns(UserWarning, match="holds the target") as local:
        clone(model).fit(table, y, weights)
    with pytest.warns(UserWarning, match="holds the target") as spread:
        dt.dask.fit(clone(model), partitioned(table), partitioned(y), weights)
    assert [str(each.message) for each in spread] == [str(each.message) for each in local]
