"""The leaf report as text and as a page, and its errors."""

import re
from html import unescape

import numpy as np
import pandas as pd
import pytest

import dtree_fast as dt
from tests.export import zoo

X = pd.DataFrame({"age": np.arange(100.0)})
Y = pd.Series(["bad"] * 20 + ["good"] * 80, name="status")


@pytest.fixture
def model():
    return dt.DecisionTreeClassifier().fit(X, Y)


def test_a_pure_leaf_that_fails_on_new_rows_is_flagged(model):
    report = dt.leaf_report(model, X, Y.mask(X.age >= 84, "bad"))
    assert str(report).splitlines()[:7] == [
        "Leaf report: rate of status = bad",
        "100 rows in 2 leaves, against 100 in training.",
        "The rate is 36.0%, against 20.0% in training. The AUC is 0.778, against 1.000.",
        "Where the training rate was 0%, it is 20.0% here (80 rows in 1 leaf).",
        "Where the training rate was 100%, it is 100.0% here (20 rows in 1 leaf).",
        "The population stability index is 0.000: stable.",
        "1 leaf has shifted, with 80% of the rows.",
    ]
    assert re.search(
        r"2 +good +80 +80.0% +20.0% +12.7% to 30.0% .* rate up +age > 19.5", str(report)
    )
    assert report.to_html().count('<tr class="shifted">') == 1


def test_the_page_stands_alone_and_holds_no_rows_values(model, tmp_path):
    report = dt.leaf_report(model, X + 0.123456, Y)
    report.save(tmp_path / "report.html", title="Q3 <review>")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "<h1>Q3 &lt;review&gt;</h1>" in page
    assert 'aria-label="Gains chart"' in page
    assert 'data-node="2"' in page
    assert not re.search(r"<script|<link|src=|href=|url\(|123456", page)


def test_users_text_stays_text():
    X, y = zoo.awkward_table()
    model = dt.DecisionTreeClassifier().fit(X, y.rename("<b>&amp;"))
    for target in None, "</script>":
        report = dt.leaf_report(model, X, y, target_class=target)
        for page in report.to_html(), report._repr_html_():
            assert "<b>" not in page
            assert "</script>" not in page
            assert all(rule in unescape(page) for rule in report.rule)


@pytest.mark.parametrize(
    ("y", "expected"), [(Y, "bad"), (Y == "good", True), (1 + (Y == "bad"), 2)]
)
def test_the_default_class_is_the_rarer_unless_labels_are_flags(y, expected):
    model = dt.DecisionTreeClassifier(class_weight="balanced").fit(X, y)
    assert dt.leaf_report(model, X).target_class == expected


def test_errors_name_their_cause(model, tmp_path):
    with pytest.raises(ValueError, match="X has 100 rows, but y has 99"):
        dt.leaf_report(model, X, Y[1:])
    with pytest.raises(ValueError, match="but sample_weight has 2"):
        dt.leaf_report(model, X, Y, [1, 2])
    with pytest.raises(ValueError, match=r"2 outputs\. Choose one with output="):
        dt.leaf_report(zoo.model("two_values"), zoo.probes())
    with pytest.raises(ValueError, match=r"must end in \.html"):
        dt.leaf_report(model, X).save(tmp_path / "report.pdf")
