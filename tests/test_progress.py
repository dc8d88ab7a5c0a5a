import sys

import pytest

from dberm_pymc.progress import progress_bar


@pytest.mark.parametrize(
    ("notebook", "visible", "shown"), [(True, True, True), (True, False, False), (False, True, False)]
)
def test_progress_shows_in_a_notebook_but_not_in_a_log(monkeypatch, capsys, notebook, visible, shown):
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    if notebook:
        monkeypatch.setitem(sys.modules, "ipykernel", None)
    with progress_bar("Sampling", "sweeps", visible=visible) as bar:
        bar.refresh()
    assert ("Sampling" in capsys.readouterr().err) == shown
