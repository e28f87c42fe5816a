"""Write the saved models and pickles that later releases must open.

Run `python -m tests.saved.make` once for each new format version, before its first release.
After that release, its folder must never change.
"""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

import dtree_fast as dt
from dtree_fast._format import FORMAT_VERSION
from dtree_fast.pruning import CostComplexity
from tests.measures import weather
from tests.models import SIZES, answers, mixed_table, new_rows


def as_frame(columns):
    """The table whose cells were stored as plain JSON."""
    types = {"size": SIZES, "member": "boolean", "joined": "datetime64[us]"}
    return pd.DataFrame(columns).astype({k: v for k, v in types.items() if k in columns})


def models():
    """By name: a fitted model, and rows to try it on."""
    (X, label, amount), rows = mixed_table(120), new_rows()[:25]
    folds = KFold(3, shuffle=True, random_state=np.random.RandomState(0))
    cart = dt.DecisionTreeClassifier(max_depth=3, missing="surrogate", class_weight={"低": 2.0})
    regressor = dt.DecisionTreeRegressor(max_depth=3, pruning=CostComplexity(cv=folds))
    return {
        "cart_classifier": (cart.fit(X, label), rows),
        "cart_regressor": (regressor.fit(X, amount), rows),
        "id3": (dt.ID3Classifier().fit(weather.X, weather.y), weather.X.replace("有风", "大风")),
        "c45": (dt.C45Classifier(max_depth=3).fit(X, label), rows),
    }


def main():
    folder = Path(__file__).parent / f"v{FORMAT_VERSION}"
    folder.mkdir(exist_ok=True)
    for name, (model, rows) in models().items():
        dt.save(model, folder / f"{name}.dtree")
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(model, protocol=5))
        cells = json.loads(rows.to_json(orient="split", date_format="iso"))
        columns = dict(zip(cells["columns"], zip(*cells["data"], strict=True), strict=True))
        expected = {
            "estimator": type(model).__name__,
            "n_leaves": model.get_n_leaves(),
            "columns": columns,
            "predictions": model.predict(as_frame(columns)).tolist(),
            "answers": answers(model, as_frame(columns)).tolist(),
        }
        text = json.dumps(expected, ensure_ascii=False)
        (folder / f"{name}.json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
