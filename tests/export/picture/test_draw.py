import itertools
import re
import shutil
import subprocess
import sys
import zlib
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import dtree_fast as dt
from tests.export import zoo
from tests.measures import weather
from tests.reference import require, without_sanitizer

pytestmark = zoo.quiet

OFFLINE = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
OFFLINE += ["--disable-component-update", "--disable-sync"]
BOXES = """() => [...document.querySelectorAll(".node")].map((node) => {
    const {left, right, top, bottom} = node.getBoundingClientRect();
    return [left, right, top, bottom];
})"""


def nodes_of(svg):
    groups = ElementTree.fromstring(svg).findall(".//{*}g[@data-node]")
    return {int(group.get("data-node")): group for group in groups}


def texts_of(group):
    return [text.text for text in group.findall("{*}text")]


@pytest.mark.parametrize("name", zoo.MODELS)
def test_every_node_is_drawn_and_the_rows_path_is_lit(name):
    model, X = zoo.model(name), zoo.probes()
    nodes = nodes_of(dt.draw(model, X, row=222).to_svg())
    assert sorted(nodes) == list(range(model.tree_.node_count))
    lit = [node for node, group in nodes.items() if "lit" in group.get("class")]
    assert sorted(lit) == sorted(model.decision_path(X[222:223]).indices)


def test_the_weather_tree_shows_conditions_shares_and_class_mix():
    nodes = nodes_of(dt.draw(dt.ID3Classifier().fit(weather.X, weather.y)).to_svg())
    assert texts_of(nodes[0]) == ["天气", "14 rows · 64% 是"]
    assert ["是", "4 rows · 100%", "多云", "29% of rows"] in map(texts_of, nodes.values())
    whole, no, yes = (float(box.get("width")) for box in nodes[0].findall("{*}rect")[1:])
    assert (no / whole, yes / whole) == pytest.approx((5 / 14, 9 / 14), abs=0.01)


def test_regression_nodes_show_the_spread():
    nodes = nodes_of(dt.draw(dt.DecisionTreeRegressor().fit([[0], [0], [1]], [1, 5, 20])).to_svg())
    assert texts_of(nodes[1])[:3] == ["3", "2 rows · ± 2", "≤ 0.5"]


def test_a_notebook_shows_the_top_of_a_large_tree_and_a_file_all_of_it(tmp_path):
    drawing = dt.draw(zoo.chain(5000)[0])
    top = drawing._repr_svg_()
    assert len(nodes_of(top)) <= 150
    assert "leaves below" in top
    drawing.save(tmp_path / "tree.svg")
    assert len(nodes_of((tmp_path / "tree.svg").read_bytes())) == 10_001


def test_png_and_pdf(tmp_path):
    require(shutil.which("neato"), "Graphviz is not installed.")
    drawing = dt.draw(dt.ID3Classifier().fit(*zoo.awkward_table()))
    drawing.save(tmp_path / "tree.png")
    drawing.save(str(tmp_path / "tree.PDF"))
    assert (tmp_path / "tree.PDF").read_bytes().startswith(b"%PDF")
    png = (tmp_path / "tree.png").read_bytes()
    height = int(ElementTree.fromstring(drawing.to_svg()).get("height"))
    assert png.startswith(b"\x89PNG")
    assert int.from_bytes(png[20:24]) == pytest.approx(2 * height, rel=0.05)


def test_clear_messages_without_graphviz(tmp_path, monkeypatch):
    drawing = dt.draw(zoo.model("leaf"))
    with pytest.raises(ValueError, match=r"\.svg, \.html"):
        drawing.save(tmp_path / "tree.jpg")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(RuntimeError, match="Graphviz programs on PATH"):
        drawing.save(tmp_path / "tree.pdf")
    monkeypatch.setitem(sys.modules, "graphviz", None)
    with pytest.raises(ImportError, match=re.escape('".[graphviz]"')):
        drawing.save(tmp_path / "tree.png")
    assert not list(tmp_path.iterdir())


def test_no_extra_is_imported_until_it_is_needed():
    code = "import sys, dtree_fast; sys.exit(bool({'graphviz', 'matplotlib'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    require(program, "Chromium is not installed.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=OFFLINE, env=without_sanitizer()
        )


@pytest.fixture
def show(browser, tmp_path):
    """Open a drawing. Afterwards, check that the page raised nothing and loaded nothing else."""
    page, errors, requests = browser.new_page(), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))

    def show(drawing, name="tree.html"):
        drawing.save(tmp_path / name)
        page.goto((tmp_path / name).as_uri())
        return page

    yield show
    page.close()
    assert not errors
    assert len([url for url in requests if "favicon" not in url]) == 1


def shown(page, selector=".node"):
    return sorted(page.eval_on_selector_all(selector, "all => all.map(e => +e.dataset.node)"))


@pytest.mark.parametrize("name", ["tree.svg", "tree.html"])
@pytest.mark.parametrize("model", ["surrogates", "c45"])
def test_no_boxes_overlap(show, name, model):
    page = show(dt.draw(zoo.model(model)), name)
    if name.endswith("html"):
        page.click("#unfold-all")
    boxes = page.evaluate(BOXES)
    assert len(boxes) == zoo.model(model).tree_.node_count
    assert_apart(boxes)


def assert_apart(boxes):
    for a, b in itertools.combinations(boxes, 2):
        assert a[1] <= b[0] or b[1] <= a[0] or a[3] <= b[2] or b[3] <= a[2]


@pytest.mark.parametrize("model", ["cart", "c45"])
def test_a_folded_tree_is_compact_and_no_boxes_overlap(show, model):
    page = show(dt.draw(zoo.model(model), zoo.probes()[:8]))
    for row in range(8):
        page.fill("#row", str(row))
        assert_apart(boxes := page.evaluate(BOXES))
        lefts, rights, *_ = np.transpose(boxes)
        assert rights.max() - lefts.min() < (rights - lefts).sum()


@pytest.mark.parametrize("model", ["surrogates", "c45"])
def test_the_unfolded_page_has_the_layout_of_the_svg(show, model):
    def numbers(text):
        return np.array(re.findall(r"-?[\d.]+(?:e-?\d+)?", text), float).reshape(-1, 2)

    def geometry(root):
        """The nodes' places and the edges' points, measured from the root."""
        nodes = {int(g.get("data-node")): g for g in root.iterfind(".//{*}g[@data-node]")}
        texts = [nodes[node].get("transform") for node in sorted(nodes)]
        points = numbers(" ".join(texts + [path.get("d") for path in root.iterfind(".//{*}path")]))
        return points - points[0]

    drawing = dt.draw(zoo.model(model))
    page = show(drawing)
    page.click("#unfold-all")
    markup = page.eval_on_selector("#view", "view => new XMLSerializer().serializeToString(view)")
    on_page, in_svg = (geometry(ElementTree.fromstring(m)) for m in (markup, drawing.to_svg()))
    np.testing.assert_allclose(on_page, in_svg, rtol=0, atol=0.11)  # The SVG keeps one decimal.


def test_folding_zooming_and_dragging(show):
    page = show(dt.draw(dt.ID3Classifier().fit(weather.X, weather.y)))
    root = page.locator('[data-node="0"]')
    assert shown(page) == list(range(8))
    root.click()
    assert shown(page) == [0]
    root.press("Enter")
    assert shown(page) == list(range(8))
    root.blur()
    before = root.bounding_box()
    page.click("#zoom-in")
    assert root.bounding_box()["width"] == pytest.approx(1.4 * before["width"], rel=0.02)
    page.click("#fit")
    page.mouse.move(before["x"] + 20, before["y"] + 20)
    page.mouse.down()
    page.mouse.move(before["x"] + 120, before["y"] + 20)
    page.mouse.up()
    assert root.bounding_box()["x"] == pytest.approx(before["x"] + 100, abs=1)
    assert shown(page) == list(range(8))
    page.mouse.wheel(0, 300)
    page.wait_for_function(f"({BOXES})().map(box => box[1] - box[0])[0] < {before['width'] * 0.9}")


def test_a_chosen_rows_path_is_unfolded_and_lit(show):
    model, X = zoo.model("c45"), zoo.probes()[200:210]
    page = show(dt.draw(model, X, row=2))
    for row in (2, 7):
        assert shown(page, ".node.lit") == sorted(model.decision_path(X[row : row + 1]).indices)
        assert page.text_content("#reasons h2") == str(dt.explain(model, X)[row]).split("\n")[0]
        page.fill("#row", "7")


def test_awkward_text_stays_text_on_the_page(show):
    X, y = zoo.awkward_table()
    page = show(dt.draw(dt.ID3Classifier().fit(X, y), X))
    texts = set(page.locator(".node text").all_text_contents())
    assert {text.replace("\n", "\\n") for text in zoo.AWKWARD} <= texts
    assert page.locator("b").count() == 0


def test_ten_thousand_nodes_open_folded_and_only_what_is_in_view_is_drawn(show):
    X = np.arange(5001.0)[:, None]
    page = show(dt.draw(dt.DecisionTreeRegressor().fit(X, X[:, 0])))
    assert len(shown(page)) <= 20
    page.click("#unfold-all")
    assert page.text_content("#status").startswith("10,001 of 10,001")
    assert 0 < len(shown(page)) < 500
    page.click("#fit")
    assert 0 < page.locator("#view *").count() < 500
    page.click("#fold-all")
    assert shown(page) == [0, 1, 2]


def test_a_page_lights_a_path_5000_levels_deep(show):
    model, X = zoo.chain(5000)
    page = show(dt.draw(model, X[-1:]))
    assert page.text_content("#status").startswith("10,001 of 10,001")
    assert shown(page, ".node.lit")[-1] == model.apply(X[-1:])[0]


def test_a_wide_pdf_stays_within_the_largest_page(tmp_path):
    require(shutil.which("neato"), "Graphviz is not installed.")
    x = np.arange(150.0)
    drawing = dt.draw(dt.DecisionTreeRegressor().fit(np.c_[x], x))
    assert int(ElementTree.fromstring(drawing.to_svg()).get("width")) > 14_400
    drawing.save(tmp_path / "tree.pdf")
    pdf = (tmp_path / "tree.pdf").read_bytes()
    packed = re.findall(rb"/ObjStm.*?stream\n(.*?)endstream", pdf, re.DOTALL)
    width = re.search(rb"MediaBox \[ 0 0 (\S+)", b"".join([pdf, *map(zlib.decompress, packed)]))[1]
    assert 14_000 < float(width) <= 14_400


def test_a_read_only_file_is_left_alone(tmp_path):
    model, path = zoo.model("leaf"), tmp_path / "tree.svg"
    path.write_text("old")
    path.chmod(0o444)
    for save in (dt.draw(model).save, lambda path: dt.export_graphviz(model, path)):
        with pytest.raises(PermissionError):
            save(path)
    assert path.read_text() == "old"
