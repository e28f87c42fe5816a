import pickle

import numpy as np
import pytest

from dtree_fast._utils.tabular import Tabular

TABLE = Tabular({"name": ["天气", "<b>\n"], "gain": np.array([0.25, 10.0])}, "A & B")


def test_wide_characters_line_up():
    assert str(TABLE).splitlines() == ["A & B", "name   gain", "天气   0.25", "<b>\\n    10"]


def test_html_keeps_text_as_text():
    html = TABLE._repr_html_()
    assert "&lt;b&gt;" in html
    assert "A &amp; B" in html
    assert "<b>" not in html


def test_rows_and_columns_answer_by_name():
    twin = pickle.loads(pickle.dumps(TABLE))
    assert [(row.name, row["gain"]) for row in twin] == [("天气", 0.25), ("<b>\n", 10.0)]
    assert (len(twin), twin["gain"].tolist(), twin.name[0]) == (2, [0.25, 10.0], "天气")


def test_a_long_table_shows_its_ends():
    table = Tabular({"n": np.arange(1000)})
    lines = str(table).split("\n")
    assert (len(lines), lines[31], lines[-2:]) == (63, "...", ["999", "[1,000 rows]"])
    assert len(table.to_text().split("\n")) == 1001


@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])
def test_it_becomes_a_frame(backend):
    frame = TABLE.to_frame(backend)
    assert type(frame).__module__.startswith(backend)
    assert np.asarray(frame["gain"]).tolist() == [0.25, 10.0]
