"""Each folder or module uses only those listed before it, and no folder holds a circle."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGE, FORTRAN = ROOT / "src" / "kmns", ROOT / "fortran"

PYTHON_LAYERS = [
    *["_version", "_types", "_tuning", "_errors", "_indexing", "_tables", "_progress"],
    *["_core", "_input", "_metrics", "_statistics", "_storage", "_model", "_result"],
    *["_fit", "_selection", "_as136", "_kmeans", "_sweep", "_xmeans"],
    *["reference", "plot", "dask", "sklearn", "__init__"],
]
FORTRAN_LAYERS = [
    *["base", "kernels", "screen", "bounds", "partition"],
    *["lloyd", "hartigan_wong", "seeding", "scoring", "breaks", "swaps", "sparse", "binding"],
]
# These know nothing of the runs, or of each other.
HIGHEST_USED = {
    "seeding": "partition",
    "scoring": "partition",
    "breaks": "kernels",
    "swaps": "screen",
    "sparse": "partition",
}


def python_uses():
    """For each file, the files of kmns that it imports anywhere, even for typing alone."""
    files = {
        ".".join(["kmns", *path.relative_to(PACKAGE).with_suffix("").parts]): path
        for path in PACKAGE.rglob("*.py")
    }
    files = {name.removesuffix(".__init__"): path for name, path in files.items()}

    def imported_by(path):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{path} has a relative import"
                names = (f"{node.module}.{alias.name}" for alias in node.names)
                yield from (name if name in files else node.module for name in names)

    return {
        path: {files[name] for name in imported_by(path) if name in files}
        for path in files.values()
    }


def fortran_files(*suffixes):
    paths = (path for path in FORTRAN.rglob("*") if path.suffix in suffixes)
    return [path for path in paths if path.parent != FORTRAN / "original"]


def fortran_uses():
    """For each file, the files whose modules it uses."""
    modules = {path.stem: path for path in fortran_files(".f90", ".F90")}
    statement = re.compile(r"^\s*use\b(?:.*::)?\s*(\w+)", re.M)
    return {
        path: {modules[name] for name in statement.findall(path.read_text()) if name in modules}
        for path in fortran_files(".f90", ".F90", ".inc")
    }


@pytest.mark.parametrize(
    ("root", "layers", "find_uses"),
    [(PACKAGE, PYTHON_LAYERS, python_uses), (FORTRAN, FORTRAN_LAYERS, fortran_uses)],
    ids=["python", "fortran"],
)
def test_each_layer_uses_only_lower_ones(root, layers, find_uses):
    uses = find_uses()
    layer_of = {path: path.relative_to(root).parts[0].removesuffix(".py") for path in uses}
    assert set(layer_of.values()) == set(layers)
    assert any(uses.values())
    for path, used in uses.items():
        own = layer_of[path]
        allowed = {own, *layers[: layers.index(HIGHEST_USED.get(own, own)) + 1]}
        assert [other for other in used if layer_of[other] not in allowed] == [], path
    graphlib.TopologicalSorter(uses).prepare()  # Raises CycleError, which lists the circle


def test_only_the_core_can_call_the_fortran():
    variants = PACKAGE / "_core" / "variants.py"
    callers = {path.parent for path, used in python_uses().items() if variants in used}
    assert callers == {variants.parent}


def test_each_fortran_file_holds_one_module_of_its_own_name():
    for path in fortran_files(".f90", ".F90"):
        assert re.findall(r"^\s*module +(\w+)\s*$", path.read_text(), re.M) == [path.stem]
