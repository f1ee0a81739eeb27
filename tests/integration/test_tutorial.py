"""The tutorial runs in a real Jupyter kernel, and tells a true story."""

import pytest

from tests.helpers import ROOT


def test_tutorial(tmp_path):
    pytest.importorskip("pymc")
    nbclient = pytest.importorskip("nbclient")
    import nbformat

    notebook = nbformat.read(ROOT / "docs" / "tutorial.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=900)
    shown = [
        output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])
    ]
    reports = [data["text/plain"] for data in shown if "mcmcdiag" in data.get("text/html", "")]
    assert [report.partition(":")[0] for report in reports] == ["FAIL", "PASS"]
    assert "Remedy (non_centre)" in reports[0]
    assert sum("image/png" in data for data in shown) == 1
    assert (tmp_path / "schools.diagnostics.nc").exists()
