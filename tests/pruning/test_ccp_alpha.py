import numpy as np
import pytest
from sklearn import tree as theirs
from sklearn.utils import Bunch

from dtree_fast import DecisionTreeClassifier, DecisionTreeRegressor

from .tables import shape_of


def tied_table(seed):
    rng = np.random.default_rng(seed)
    return rng.integers(0, 4, (300, 4)), rng.integers(0, 2, 300)


@pytest.mark.parametrize("criterion", ["squared_error", "poisson"])
def test_the_path_and_the_trees_are_scikit_learns(criterion):
    rng = np.random.default_rng(0)
    X = rng.random((3000, 3), np.float32)
    y, weights = X[:, 0] + rng.random(3000), rng.uniform(1, 2, 3000)
    models = [
        Model(criterion=criterion, min_samples_leaf=5)
        for Model in (DecisionTreeRegressor, theirs.DecisionTreeRegressor)
    ]
    path, expected = (model.cost_complexity_pruning_path(X, y, weights) for model in models)
    assert isinstance(path, Bunch)
    assert not hasattr(models[0], "tree_")
    assert path.ccp_alphas == pytest.approx(expected.ccp_alphas)
    assert path.impurities == pytest.approx(expected.impurities)
    alpha = np.mean(path.ccp_alphas[100:102])
    ours, other = (m.set_params(ccp_alpha=alpha).fit(X, y, weights).predict(X) for m in models)
    assert ours == pytest.approx(other)


@pytest.mark.parametrize("Model", [DecisionTreeClassifier, DecisionTreeRegressor])
@pytest.mark.parametrize("seed", range(180, 184))
def test_each_alpha_refits_to_its_own_tree(Model, seed):
    X, y = tied_table(seed)
    y = y if Model is DecisionTreeClassifier else 19.99 + 30 * y
    path = Model(ccp_alpha=0.1).cost_complexity_pruning_path(X, y)
    assert path.ccp_alphas[0] == 0
    # Whole-number counts leave no two real alphas this close, so these would be split ties.
    assert (np.diff(path.ccp_alphas) > 1e-9 * path.ccp_alphas[1:]).all()
    trees = [Model(ccp_alpha=alpha).fit(X, y).tree_ for alpha in path.ccp_alphas]
    assert (np.diff([tree.n_leaves for tree in trees]) < 0).all()
    assert trees[-1].n_leaves == 1
    costs = [(tree.weight * tree.impurity)[tree.is_leaf].sum() / 300 for tree in trees]
    assert path.impurities == pytest.approx(costs)


def test_zero_prunes_nothing_and_any_more_removes_useless_splits():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert DecisionTreeClassifier(max_depth=1, ccp_alpha=0).fit(X, y).get_n_leaves() == 2
    assert DecisionTreeClassifier(max_depth=1, ccp_alpha=1e-300).fit(X, y).get_n_leaves() == 1


@pytest.mark.parametrize(("scale", "weight"), [(1e-9, 1), (3e90, 1), (1, 1e-200), (0.1, 7e200)])
def test_the_scale_of_targets_and_weights_changes_nothing(scale, weight):
    X, y = tied_table(0)
    weights = np.arange(300) % 3 + 1.0
    plain = DecisionTreeRegressor().cost_complexity_pruning_path(X, y, weights)
    scaled = DecisionTreeRegressor().cost_complexity_pruning_path(X, y * scale, weights * weight)
    assert scaled.ccp_alphas / scale**2 == pytest.approx(plain.ccp_alphas)
    model = DecisionTreeRegressor(pruning="cost_complexity")
    signal = y + X[:, 0]
    expected = shape_of(model.fit(X, signal, weights))
    assert shape_of(model.fit(X, signal * scale, weights * weight)) == expected


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_losses_beyond_float64_are_refused(scale):
    X, y = tied_table(0)
    with pytest.raises(ValueError, match="Rescale y"):
        DecisionTreeRegressor(ccp_alpha=1.0).fit(X, y * scale)
