"""The code in the README, the manual and the docstrings runs, and prints what they show."""

import doctest
import inspect
import re
import shlex
import shutil
import warnings

import pytest
from click.testing import CliRunner

import mcmcdiag
from mcmcdiag.cli import main
from mcmcdiag.report.remedy import EDITS
from mcmcdiag.report.topics import CAUSES, TOPICS
from tests.helpers import EXAMPLES, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WITH_EXAMPLES = [n for n in mcmcdiag.__all__ if ">>>" in str(inspect.getdoc(getattr(mcmcdiag, n)))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture(autouse=True)
def in_a_copy_of_the_examples(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / EXAMPLES.name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    with mcmcdiag.set_options(), warnings.catch_warnings():
        yield


def assert_session(text, names):
    session = doctest.DocTestParser().get_doctest(text, names, "example", None, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert runner.run(session, clear_globs=False).failed == 0
    names.update(session.globs)


@every_page
def test_page(page):
    names = {}
    for kind, code in re.findall(r"```(\w+)\n(.*?)```", page.read_text(encoding="utf-8"), re.S):
        if kind == "pycon":
            assert_session(code, names)
        elif kind == "console":
            command, _, output = code.partition("\n")
            assert CliRunner().invoke(main, shlex.split(command)[2:]).stdout == output
        elif kind == "python":
            exec(code, names)


@every_page
def test_links(page):
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]


def test_every_name_in_a_report_is_in_the_manual():
    topics, remedies = ((ROOT / "docs" / f"{n}.md").read_text() for n in ("verdict", "remedies"))
    assert [topic for topic in TOPICS if f"`{topic}`" not in topics] == []
    assert [topic for topic in CAUSES if f"`{topic}`" not in remedies] == []
    assert set(re.findall(r"## `(\w+)`", remedies)) == set(EDITS)


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_docstring(name, posterior):
    assert_session(getattr(mcmcdiag, name).__doc__, {"mcmcdiag": mcmcdiag, "posterior": posterior})
