import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.figure import Figure

from dberm_pymc.plots.rulers import use_rulers
from dberm_pymc.plots.style import log_axis


def drawn_texts(ax, monkeypatch):
    """Where each text is drawn, in pixels."""
    texts = {}
    monkeypatch.setattr(RendererAgg, "draw_text", lambda _, gc, x, y, text, *more, **kw: texts.update({text: (x, y)}))
    FigureCanvasAgg(ax.figure).draw()
    return texts


def test_rulers_put_the_same_numbers_where_matplotlib_does_even_after_a_change_of_limits(monkeypatch):
    ax = Figure().add_subplot(xlim=(5, 75), ylim=(0.003, 2), xlabel="Time", ylabel="Share")
    log_axis(ax, "y")
    usual = drawn_texts(ax, monkeypatch)
    ax.set_xlim(0, 1000)
    use_rulers(ax)
    ax.set_xlim(5, 75)
    light = drawn_texts(ax, monkeypatch)
    assert set(light) == set(usual) >= {"10", "70", "0.01", "1", "Time", "Share"}
    for text in set(usual) - {"Time", "Share"}:
        assert np.array(light[text]) == pytest.approx(usual[text], abs=1.5)
