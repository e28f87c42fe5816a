"""Files and pickles of every format version still open, and predict what they did."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import dtree_fast as dt
from dtree_fast._format import FORMAT_VERSION
from tests.models import answers
from tests.saved.make import as_frame

READERS = {"dtree": dt.load, "pickle": lambda path: pickle.loads(path.read_bytes())}


@pytest.mark.parametrize("suffix", READERS)
@pytest.mark.parametrize("name", ["cart_classifier", "cart_regressor", "id3", "c45"])
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_an_old_model_opens_and_predicts(version, name, suffix):
    folder = Path(__file__).parent / f"v{version}"
    expected = json.loads((folder / f"{name}.json").read_text(encoding="utf-8"))
    model, X = READERS[suffix](folder / f"{name}.{suffix}"), as_frame(expected["columns"])
    assert type(model) is getattr(dt, expected["estimator"])
    assert model.get_params().keys() >= type(model)().get_params().keys()
    assert model.get_n_leaves() == expected["n_leaves"]
    assert model.predict(X).tolist() == expected["predictions"]
    np.testing.assert_allclose(answers(model, X), expected["answers"], rtol=1e-12)
    if name == "cart_regressor":
        path = model.pruning_path_
        assert path.tree(path.chosen).n_leaves == expected["n_leaves"]
        assert model.pruning.cv.get_n_splits() == 3
