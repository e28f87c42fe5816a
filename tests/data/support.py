"""Short ways to read a table and to look at the result."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from dtree_fast._data.encoding import encode_table, read_sample

LIBRARIES = {
    "pandas": lambda frame: frame,
    "pandas_nullable": lambda frame: frame.convert_dtypes(),
    "pandas_arrow": lambda frame: pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas_objects": lambda frame: frame.astype(object),
    "polars": pl.from_pandas,
    "arrow": pa.table,
    "arrow_chunks": lambda frame: pa.concat_tables([pa.table(frame)[:1], pa.table(frame)[1:]]),
    "arrow_batch": pa.RecordBatch.from_pandas,
}


def cells_of(table):
    return np.column_stack([table.column(j) for j in range(table.n_columns)]).astype(np.float64)


def learn(X, categorical_features="auto"):
    """The schema of X and its encoded cells."""
    y = np.zeros(X.shape[0] if hasattr(X, "shape") else len(X))
    schema, sample = read_sample(X, y, None, categorical_features, classify=False)
    return schema, cells_of(sample.table)


def encode(X, schema):
    return cells_of(encode_table(X, schema, "Model"))


def kinds(schema):
    return [column.kind for column in schema.columns]


def one_column(values, dtype=None):
    return pd.DataFrame({"a": pd.Series(values, dtype=dtype)})
