"""The package keeps its layers, its lightness and one set of defaults."""

import ast
import graphlib
import inspect
import re
from pathlib import Path

import pytest

import mcmcdiag
from mcmcdiag.accessor import Accessor
from tests.helpers import python

PACKAGE = Path(mcmcdiag.__file__).parent
LAYERS = [
    {"__init__", "__main__"},
    {"cli", "accessor", "backend"},
    *({name} for name in ("api", "report", "verdict", "storage", "labelled", "readers", "run")),
    {"options"},
    {"estimators"},
    {"engine", "arguments", "version", "words"},
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}
METHODS = [name for name in vars(Accessor) if not name.startswith("_")]


def imports():
    """Each part of the package with each name that it imports."""
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((part, f"{prefix}{alias.name}".split(".")) for alias in node.names)


def test_imports_run_one_way():
    for part, (library, *inside) in imports():
        if library == "mcmcdiag" and inside and inside[0] != part:
            assert DEPTH[inside[0]] > DEPTH[part], (part, inside)
        assert not (part in ("engine", "estimators") and library in ("xarray", "pandas", "dask"))


def test_no_circle_between_modules():
    """Imports inside functions and under TYPE_CHECKING count too."""
    paths = {path.relative_to(PACKAGE.parent): path for path in PACKAGE.rglob("*.py")}
    modules = {
        ".".join(name.with_suffix("").parts).removesuffix(".__init__"): path
        for name, path in paths.items()
    }
    needs = {name: set() for name in modules}
    for name, path in modules.items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                members = (f"{node.module}.{alias.name}" for alias in node.names)
                needs[name] |= {member if member in modules else node.module for member in members}
    assert set(graphlib.TopologicalSorter(needs).static_order()) >= modules.keys()


def test_a_type_checker_knows_the_results():
    mypy = pytest.importorskip("mypy.api")
    code = """
from typing import assert_type
import numpy, xarray, mcmcdiag
def use(array: xarray.DataArray, dataset: xarray.Dataset, tree: xarray.DataTree) -> None:
    assert_type(mcmcdiag.rhat(array), xarray.DataArray)
    assert_type(mcmcdiag.ess(dataset, method="tail"), xarray.Dataset)
    assert_type(mcmcdiag.summary(tree), xarray.Dataset)
    assert_type(mcmcdiag.mcse("fit.nc"), xarray.Dataset)
    assert_type(mcmcdiag.mcse(numpy.ones((4, 9))), xarray.Dataset)
    assert_type(mcmcdiag.trim(array), xarray.DataArray)
    mcmcdiag.rhat(3.0)  # type: ignore[call-overload]
    mcmcdiag.rhat(array, metod="rank")  # type: ignore[call-overload]
"""
    output, _, status = mypy.run(["--warn-unused-ignores", "--config-file=", "-c", code])
    assert status == 0, output


def test_no_private_name_of_another_library_is_imported():
    names = [name for _, name in imports() if name[0] != "mcmcdiag"]
    assert [name for name in names if any(part.startswith("_") for part in name)] == []


def test_one_apply_ufunc():
    sources = (path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py"))
    assert sum(source.count("apply_ufunc(") for source in sources) == 1


def test_import_is_light():
    loaded = python("import sys, mcmcdiag.cli; print(*sys.modules)", check=True).stdout.split()
    assert "mcmcdiag" in loaded
    assert not {"numba", "arviz", "matplotlib", "dask", "h5py", "scipy.special"} & set(loaded)


@pytest.mark.parametrize("name", METHODS)
def test_every_keyword_shows_in_help(name, posterior):
    function, method = getattr(mcmcdiag, name), getattr(posterior.mcmcdiag, name)
    _, *parameters = inspect.signature(function).parameters.values()
    assert list(inspect.signature(method).parameters.values()) == parameters
    for parameter in parameters:
        assert parameter.kind != parameter.VAR_KEYWORD
        assert re.search(rf"^(\w+, )*{parameter.name}(, \w+)* : ", method.__doc__, re.M)


def test_shared_keywords_have_the_same_defaults():
    shared = list(inspect.signature(mcmcdiag.summary).parameters.values())
    for name in METHODS:
        parameters = inspect.signature(getattr(mcmcdiag, name)).parameters
        assert all(parameters.get(one.name, one) == one for one in shared), name
