"""Tables, and a small cluster to fit them on."""

import time
from contextlib import contextmanager
from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

N_ROWS = 4000
PARTITIONINGS = {"one": [], "even": [1000, 2000, 3000], "uneven": [0, 1, 1, 37, 3500, 4000]}


@contextmanager
def two_workers():
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    settings["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # Any free port.
    with (
        LocalCluster(host="127.0.0.1", **settings) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def raw_table():
    """Rows in an order that gives each partition its own levels, classes and missing values."""
    rng = np.random.default_rng(0)
    order = np.arange(N_ROWS)
    X = pd.DataFrame(
        {
            "size": rng.normal(size=N_ROWS),
            "城市": np.array(["北京", "上海", "广州", "深圳", "成都", "西安"])[
                order // 900 + rng.integers(0, 2, N_ROWS)
            ],
            "count": rng.integers(0, 12, N_ROWS),
            "narrow": rng.normal(size=N_ROWS).round(1).astype("f4"),
            "flag": rng.random(N_ROWS) < 0.3,
            "grade": pd.Categorical.from_codes(rng.integers(-1, 3, N_ROWS), list("cba"), True),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 99, N_ROWS), "D"),
            "id": 2**60 + order // 500,
            "constant": 1.0,
        }
    )
    X["twin"] = X["count"] * 2.0 + (order % 7 == 0)
    signal = X["size"] + X["count"] % 3 + X["narrow"] * X["flag"] + (X["城市"] == "上海")
    signal += rng.normal(size=N_ROWS)
    X.loc[(rng.random(N_ROWS) < 0.1) & (order > 2000), "size"] = np.nan
    X.loc[order < 40, "城市"] = None
    labels = np.where(signal > 1.2, "是", np.where(order > 3600, "也许", "否"))
    return X, pd.Series(labels, name="label"), signal.abs().rename("amount")


X, LABELS, AMOUNTS = raw_table()
WEIGHTS = pd.Series(np.random.default_rng(1).uniform(-0.5, 3, N_ROWS).clip(0))


def partitioned(table, cuts=PARTITIONINGS["uneven"]):
    bounds = [0, *cuts, len(table)]
    if isinstance(table, np.ndarray):
        return da.from_array(table, (tuple(np.diff(bounds).tolist()), *table.shape[1:]))
    parts = [table.iloc[start:end] for start, end in pairwise(bounds)]
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed([dask.delayed(part) for part in parts], meta=table.iloc[:0])


def held_keys(client):
    """What the workers still hold, once they have had time to let go."""
    deadline = time.monotonic() + 20
    while (keys := set(client.who_has())) and time.monotonic() < deadline:
        time.sleep(0.05)
    return keys


def unreadable(n_columns=3, n_rows=10):
    def fail():
        raise AssertionError("The data was computed.")

    return da.from_delayed(dask.delayed(fail)(), (n_rows, n_columns), float)
