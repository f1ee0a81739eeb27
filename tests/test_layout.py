"""The package keeps its layers, its lightness and one set of defaults."""

import ast
import inspect
from pathlib import Path

import pytest

import mcmcdiag
from mcmcdiag.accessor import Accessor
from tests.helpers import python

PACKAGE = Path(mcmcdiag.__file__).parent
LAYERS = [
    {"__init__", "__main__"},
    {"cli", "accessor", "backend"},
    {"report", "storage"},
    {"diagnostics"},
    {"labelled"},
    {"options"},
    {"core", "arguments", "version"},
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
        assert not (part == "core" and library in ("xarray", "pandas", "dask"))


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
        assert f"\n{parameter.name} : " in method.__doc__


def test_shared_keywords_have_the_same_defaults():
    shared = list(inspect.signature(mcmcdiag.summary).parameters.values())
    for name in METHODS:
        parameters = inspect.signature(getattr(mcmcdiag, name)).parameters
        assert all(parameters.get(one.name, one) == one for one in shared), name
