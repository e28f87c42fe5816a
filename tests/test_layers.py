"""Imports run one way, in the order of the table of layers in docs/architecture.md."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "dtree_fast"


def listed_modules():
    """The table's modules and packages, from the top down and from left to right."""
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    section = page.partition("## Layers")[2].partition("\n## ")[0]
    cells = re.findall(r"^\|([^|]*)\|", section, re.MULTILINE)
    return re.findall(r"`(\w+)(?:\.py|/)`", " ".join(cells))


def module_at(path):
    """The file that a path without its ending stands for, if any."""
    files = [path / "__init__.py", *(path.with_suffix(end) for end in (".py", ".pyx", ".pxd"))]
    return next((file for file in files if file.exists()), None)


def statements(file):
    """Each import as (dots, module, names), but for those that only annotations need."""
    source = file.read_text("utf-8")
    if file.suffix != ".py":
        pattern = r"^\s*(?:from +(\.*)([\w.]*) +c?import|c?import +([\w.]+))"
        for dots, module, whole in re.findall(pattern, source, re.MULTILINE):
            yield len(dots), module or whole, []
        return
    waiting = [ast.parse(source)]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.ImportFrom):
            yield node.level, node.module or "", [alias.name for alias in node.names]
        elif isinstance(node, ast.Import):
            yield from ((0, alias.name, []) for alias in node.names)
        elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            waiting += ast.iter_child_nodes(node)


def imported_by(file):
    """The package's files that a file imports."""
    found = set()
    for dots, module, names in statements(file):
        if dots or module.partition(".")[0] == PACKAGE.name:
            path = (file.parents[dots - 1] if dots else ROOT).joinpath(*module.split("."))
            found |= {module_at(path / name) or module_at(path) for name in names}
            found |= set() if names else {module_at(path)}
    return found


def layer_of(file):
    return Path(file.relative_to(PACKAGE).parts[0]).stem


IMPORTS = {
    file: imported_by(file) for file in PACKAGE.rglob("*") if file.suffix in (".py", ".pyx", ".pxd")
}
ORDER = [*listed_modules(), "__init__"]
LAYERS = sorted(set(map(layer_of, IMPORTS)))
# A module that the table leaves out lies below all those in it, so it may import none of them.
UTILITIES = [layer for layer in LAYERS if layer not in ORDER]


def test_the_table_lists_real_modules_once():
    assert {"_core", "tree", "estimators"} <= set(ORDER)
    assert sorted(ORDER + UTILITIES) == LAYERS


def test_imports_are_found_in_python_and_in_cython():
    assert {"_core", "_records"} <= set(map(layer_of, IMPORTS[PACKAGE / "tree.py"]))
    assert PACKAGE / "_values.py" in IMPORTS[PACKAGE / "_schema.py"]
    assert PACKAGE / "_core/state.pxd" in IMPORTS[PACKAGE / "_core/grow.pyx"]


@pytest.mark.parametrize("layer", LAYERS)
def test_a_module_imports_only_those_listed_before_it(layer):
    allowed = UTILITIES + (ORDER[: ORDER.index(layer) + 1] if layer in ORDER else [])
    wrong = [
        f"{file.relative_to(ROOT)} imports {target.relative_to(ROOT)}"
        for file, targets in IMPORTS.items()
        for target in targets
        if layer_of(file) == layer and layer_of(target) not in allowed
    ]
    assert wrong == []


def test_python_files_import_each_other_in_no_circle():
    graph = {file: targets for file, targets in IMPORTS.items() if file.suffix == ".py"}
    assert set(TopologicalSorter(graph).static_order()) >= set(graph)  # A circle raises.
