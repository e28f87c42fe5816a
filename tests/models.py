"""A generated table with every kind of column, and small models of every kind fitted on it."""

from functools import cache

import numpy as np
import pandas as pd

import dtree_fast as dt

SIZES = pd.CategoricalDtype(["S", "M", "L", "XL"], ordered=True)


def mixed_table(n_rows=300, seed=0, gaps=0.1, cities=("北京", "Oslo", "Lima", "O'Fallon", "Pune")):
    """A frame, a text label and a numeric target."""
    rng = np.random.RandomState(seed)
    age = rng.randint(180, 700, n_rows) / 10
    city, size, days = (rng.randint(0, n, n_rows) for n in (len(cities), 4, 400))
    X = pd.DataFrame(
        {
            "age": age,
            "income": age * 100 + rng.normal(0, 500, n_rows),
            "city": np.array(cities, object)[city],
            "size": pd.Categorical.from_codes(size, dtype=SIZES),
            "member": pd.array(rng.rand(n_rows) < 0.5, "boolean"),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
        }
    )
    amount = age / 15 + city % 3 + size / 2 + days / 200 + X["member"].to_numpy(float)
    amount += rng.normal(0, 0.3, n_rows)
    label = np.array(["低", "mid", "high"])[np.digitize(amount, [5.5, 7])]
    return X.mask(rng.rand(*X.shape) < gaps), label, amount


def new_rows(gaps=0.2):
    """Rows that the models were not fitted on. With gaps, some also have an unseen city."""
    cities = ("北京", "Oslo", "Lima", "O'Fallon", "Pune") + ("Atlantis",) * (gaps > 0)
    return mixed_table(500, seed=1, gaps=gaps, cities=cities)[0]


RECIPES = {
    "cart": (dt.DecisionTreeClassifier, {}),
    "one_vs_rest": (dt.DecisionTreeClassifier, {"categorical_split": "one_vs_rest"}),
    "surrogates": (dt.DecisionTreeClassifier, {"missing": "surrogate"}),
    "best_first": (dt.DecisionTreeClassifier, {"max_leaf_nodes": 20, "class_weight": "balanced"}),
    "regression": (dt.DecisionTreeRegressor, {"max_depth": 6}),
    "id3": (dt.ID3Classifier, {}),
    "intervals": (dt.ID3Classifier, {"numeric_split": "intervals"}),
    "c45": (dt.C45Classifier, {}),
}


@cache
def fitted(name, gaps=0.1):
    """A shared model, which tests must leave as it is."""
    X, label, amount = mixed_table(gaps=gaps)
    kind, parameters = RECIPES[name]
    return kind(**parameters).fit(X, amount if kind is dt.DecisionTreeRegressor else label)


def answers(model, X):
    """The probabilities or the predicted values."""
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)


@cache
def chain(depth=5000):
    """Rows whose labels alternate, and the tree that takes them off one at a time."""
    X = np.arange(depth + 1.0)[:, None]
    return X, dt.DecisionTreeClassifier().fit(X, np.arange(depth + 1) % 2)
