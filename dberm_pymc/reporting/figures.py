"""The report's figures: drawn once, embedded in the page, and written as files."""

import warnings
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from PIL import Image

from dberm_pymc import plots
from dberm_pymc.checks.counts import SIMULATIONS
from dberm_pymc.files import atomic, write_csv
from dberm_pymc.fitted import Excerpt, Fitted
from dberm_pymc.plots.style import styled
from dberm_pymc.results.fit import Fit
from dberm_pymc.threads import cores, local_processes

_DPI = 170
# Pages of one kind that the report embeds. The rest are only files.
_MOST_EMBEDDED = 5
_PNG_ONLY = ("traces", "ranks")
_OF_SESSIONS = ("irts", "rate", "survivor", "cumulative", "qq")
# With fewer, starting other processes takes longer than they save.
_MANY_SESSIONS = 30

CAPTIONS = {
    "response_rate": (
        "Responding over the session",
        "Symbols are each group's observed mean rate. The line and the band are the median and the predictive interval "
        "of simulations of the same animals from the fit.",
    ),
    "sources": (
        "The sources of the decline and of each difference",
        "A group's decline is a bar from its starting rate to its persistence, whose interval is the black line. "
        "The parts of a difference multiply to its ratio of mean rates; credible ones are squares.",
    ),
    "estimates": (
        "Groups and single animals",
        "Each dot is a session. Beside them is the group's median with its interval.",
    ),
    "forest": ("Ratios", "Each ratio of medians with its interval. An arrow shows that it runs off the axis."),
    "trajectories": (
        "The components over the session",
        "At each time, the median over a group's animals, with its interval.",
    ),
    "shrinkage": (
        "Shrinkage",
        "Each session's estimates on their own, and pulled towards its group. Grey lines join the two. "
        "Extreme estimates are drawn at the edge.",
    ),
    "irts": (
        "IRTs over time",
        "Each dot is an IRT. Lines are the fitted mean IRT within and between bouts, "
        "and bands their interquartile ranges.",
    ),
    "rate": (
        "Response rate",
        "The rate in eight bins, against the mean and 95% band of sessions simulated from the fit.",
    ),
    "survivor": (
        "Log-survivor plots",
        "A steep start is responding within bouts, and the shallow tail is the pauses between them.",
    ),
    "cumulative": (
        "Cumulative records",
        "Heavy segments are IRTs that more probably lie within a bout than between two.",
    ),
    "qq": (
        "Q-Q plots",
        "Time-rescaled IRTs. Points above the line at the right are pauses longer than the model expects.",
    ),
    "prior_predictive": (
        "What the priors predict",
        "Animals drawn from the priors alone should cover the observed ones widely.",
    ),
    "traces": ("Traces", "The four chains of each log group median should overlap, without drifting."),
    "ranks": (
        "Ranks",
        "The four lines should stay together. Where p is below 0.01, black dots mark where they part.",
    ),
}


class Shown(NamedTuple):
    """A kind of figure in the page: its first pages as PNG in base 64, and how many there are in all."""

    title: str
    caption: str
    images: list[str]
    pages: int


def _kinds(fit: Fit) -> list[str]:
    """The figures that suit the fit."""
    priors = fit.problem.papers_priors
    unsuited = {
        "sources": fit.sources().empty,
        "forest": fit.effects().empty,
        "trajectories": not fit.variant.decays,
        "shrinkage": "w0" not in fit.variant.free,
        "prior_predictive": any(prior.centre is None or prior.flat_sigma for prior in priors),
    }
    return [name for name in CAPTIONS if not unsuited.get(name)]


@contextmanager
def drawing(fit: Fit, folder: Path | None) -> Iterator[Callable[[], dict[str, Shown]]]:
    """Begin every figure that suits the fit, and give a function that finishes them. Other work can come between.

    `folder` gets a PNG file for each page, a PDF file for each kind, and a CSV file for each figure of groups.
    """
    with ExitStack() as stack:
        elsewhere = {}
        if len(fit.data.responding) >= _MANY_SESSIONS and cores() > 1:
            # Matplotlib holds the interpreter's lock, so only processes can share the work.
            pool = stack.enter_context(local_processes(min(len(_OF_SESSIONS), cores() - 1)))
            excerpt = Excerpt.of(fit, SIMULATIONS)
            elsewhere = {name: pool.submit(_draw, excerpt, name, folder) for name in _OF_SESSIONS}

        def finish() -> dict[str, Shown]:
            here = {name: _draw(fit, name, folder) for name in _kinds(fit) if name not in elsewhere}
            return here | {name: future.result() for name, future in elsewhere.items()}

        yield finish


@styled
def _draw(fit: Fitted, name: str, folder: Path | None) -> Shown:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        plot = getattr(plots, name)
        figures = plots.pages(plot, fit) if name in _OF_SESSIONS else [plot(fit)]
        images = list(_render(figures, folder, name))
    embedded = [b64encode(image).decode() for image in images[:_MOST_EMBEDDED]]
    return Shown(*CAPTIONS[name], embedded, len(images))


def _render(figures: Iterable[Figure], folder: Path | None, name: str) -> Iterator[bytes]:
    with ExitStack() as stack:
        book = None
        if folder and name not in _PNG_ONLY:
            path = stack.enter_context(atomic(folder / f"{name}.pdf"))
            book = stack.enter_context(PdfPages(path, metadata={"CreationDate": None}))
        for page, figure in enumerate(figures, 1):
            image = _png(figure, few_colours=name in (*_OF_SESSIONS, *_PNG_ONLY))
            if folder:
                with atomic(folder / (f"{name}_{page}.png" if page > 1 else f"{name}.png")) as path:
                    path.write_bytes(image)
            if folder and hasattr(figure, "numbers"):
                write_csv(figure.numbers, folder / f"{name}.csv")
            if book:
                figure.set_layout_engine("none")
                book.savefig(figure)
            yield image


def _png(figure: Figure, few_colours: bool) -> bytes:
    """With 256 colours a page is a third of the size, which lets a large study's report be mailed."""
    figure.set_dpi(_DPI)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    if few_colours:
        picture = picture.quantize(method=Image.Quantize.FASTOCTREE)
        palette = np.reshape(picture.getpalette() or [], (-1, 3))
        palette[palette.min(axis=1) > 250] = 255  # Averaging leaves the paper slightly grey.
        picture.putpalette(palette.ravel().tolist())
    picture.save(image := BytesIO(), format="png", dpi=(_DPI, _DPI), compress_level=4)
    return image.getvalue()
