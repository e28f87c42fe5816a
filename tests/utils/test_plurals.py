"""Counts in messages agree with their nouns."""

import pytest

import dtree_fast as dt
from dtree_fast._utils.plurals import counted


def test_only_one_is_singular():
    texts = [counted(count, "leaf", "leaves") for count in (0, 0.02, 1, 1.01, 2.5, 999, 12345)]
    assert "; ".join(texts) == (
        "0 leaves; 0.02 leaves; 1 leaf; 1 leaf; 2.5 leaves; 999 leaves; 12,345 leaves"
    )


def test_a_model_of_one_row_speaks_of_one():
    with pytest.warns(UserWarning, match="leaves out 1 row that"):
        forest = dt.RandomForestRegressor(1, oob_score=True).fit([[0]], [0])
    assert repr(forest.estimators_) == "<1 tree>"
    assert repr(forest[0].tree_) == "<Tree of 1 node, 1 leaf, depth 0>"
    assert repr(forest.schema_) == "<Schema of 1 column and 1 output>"
    with pytest.raises(ValueError, match="X has 1 row, but y has 2"):
        forest.fit([[0]], [0, 1])
