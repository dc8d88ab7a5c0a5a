import re

import dberm_pymc as dberm
from dberm_pymc.reporting import figures


def draw_all(fit, folder):
    with figures.drawing(fit, folder) as finish:
        return finish()


def test_each_kind_has_a_png_for_every_page_and_one_pdf_of_them_all(tmp_path):
    data = dberm.simulate({"b0": 0.05}, sigma=0.3, subjects=16, session_length=300, seed=1)
    shown = draw_all(dberm.fit(data, "poisson", seed=1), tmp_path)
    assert (shown["irts"].pages, shown["ranks"].pages, "forest" in shown) == (2, 1, False)
    assert sorted(path.name for path in tmp_path.glob("*irts*")) == ["irts.pdf", "irts.png", "irts_2.png"]
    assert len(re.findall(rb"/Type /Page\b", (tmp_path / "irts.pdf").read_bytes())) == 2


def test_other_processes_draw_the_same_figures(tmp_path, monkeypatch):
    data = dberm.simulate({"b0": 0.05}, sigma=0.3, subjects=3, session_length=300, seed=1)
    fit = dberm.fit(data, "poisson", seed=1)
    monkeypatch.setattr(figures, "_kinds", lambda _: figures._OF_SESSIONS)
    alone = draw_all(fit, None)
    monkeypatch.setattr(figures, "_MANY_SESSIONS", 1)
    assert draw_all(fit, tmp_path) == alone
    assert (tmp_path / "qq.pdf").exists()
