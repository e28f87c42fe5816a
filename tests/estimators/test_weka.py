"""C4.5 and ID3 against the recorded results of Weka's J48 and Id3."""

import numpy as np
import pytest

from dtree_fast import C45Classifier, ID3Classifier
from dtree_fast._tree.records import LEVELS
from dtree_fast.pruning import ErrorBased
from tests import reference

SETTINGS = {
    "default": {},
    "unpruned": {"pruning": None},
    "no_raising": {"pruning": ErrorBased(raising=False)},
    "m5_c01": {"min_branch_weight": 5, "pruning": ErrorBased(confidence=0.1)},
}


def in_wekas_order(model, classes, amounts):
    """Columns by class, spread over the declared classes."""
    spread = np.zeros((len(amounts), len(classes)))
    spread[:, [classes.index(label) for label in model.classes_]] = amounts
    return spread


def assert_same_tree(model, recorded, classes):
    tree = model.tree_
    weights = in_wekas_order(model, classes, tree.amounts.toarray())
    waiting = [(0, recorded)]
    while waiting:
        index, node = waiting.pop()
        assert weights[index] == pytest.approx(node["dist"], abs=1e-5)
        assert tree.is_leaf[index] == ("children" not in node)
        if tree.is_leaf[index]:
            continue
        split = tree.splits[tree.nodes["first_split"][index]]
        column = model.schema_.columns[split["feature"]]
        assert column.name == node["feature"]
        if split["kind"] == LEVELS:
            branches = tree.branches[split["first_branch"] :][: split["n_branches"]]
            theirs = dict(zip(node["levels"], node["children"], strict=True))
            pairs = [(child, theirs.pop(column.decode(key))) for key, child in branches.tolist()]
            assert all(child.get("empty") for child in theirs.values())
        else:
            assert split["threshold"] == node["threshold"]
            pairs = enumerate(node["children"])
        waiting += [(tree.first_child[index] + child, below) for child, below in pairs]


def assert_same_predictions(model, X, recorded, classes):
    expected = np.array(recorded["proba"])
    assert in_wekas_order(model, classes, model.predict_proba(X)) == pytest.approx(
        expected, abs=1e-8
    )
    # Weka gives a tie to the first declared class, and we to the first in sorted order.
    predicted = [classes.index(label) for label in model.predict(X)]
    assert expected[np.arange(len(X)), predicted] == pytest.approx(expected.max(axis=1), abs=1e-8)


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("name", reference.names("j48"))
def test_c45_equals_j48(name, setting):
    data = reference.load(name, ordinal=False)
    results = data.results("j48")
    recorded, classes = results["settings"][setting], results["classes"]
    model = C45Classifier(**SETTINGS[setting]).fit(data.X, data.y)
    assert_same_tree(model, recorded["tree"], classes)
    assert (model.get_n_leaves(), model.tree_.node_count) == (recorded["leaves"], recorded["nodes"])
    assert_same_predictions(model, data.X, recorded["train"], classes)
    assert_same_predictions(model, data.blanked, recorded["blanked"], classes)


@pytest.mark.parametrize("name", reference.names("id3"))
def test_id3_equals_wekas_but_for_its_empty_leaves(name):
    data = reference.load(name, ordinal=False)
    results = data.results("id3")
    recorded, classes = results["settings"]["default"], results["classes"]
    model = ID3Classifier().fit(data.X, data.y)
    assert_same_tree(model, recorded["tree"], classes)
    assert_same_predictions(model, data.X, recorded["train"], classes)
