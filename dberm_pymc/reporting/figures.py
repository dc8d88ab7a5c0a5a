"""The report's figures: drawn once, embedded in the page, and written as files."""

import warnings
from base64 import b64encode
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from dberm_pymc import plots
from dberm_pymc.files import atomic, write_csv
from dberm_pymc.plots.style import styled
from dberm_pymc.results.fit import Fit

_DPI = 170
# Pages of one kind that the report embeds. The rest are only files.
_MOST_EMBEDDED = 6
_PNG_ONLY = ("traces", "ranks")

CAPTIONS = {
    "response_rate": (
        "Responding over the session",
        "Symbols are each group's observed mean rate. The line and the band are the median and the predictive interval "
        "of simulations of the same animals from the fit.",
    ),
    "sources": (
        "The sources of the decline and of each difference",
        "A bar runs from the starting rate to the group's persistence, which the black line gives with its interval. "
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


def _kinds(fit: Fit) -> Iterator[tuple[str, Iterable[Figure]]]:
    yield "response_rate", [plots.response_rate(fit)]
    if len(fit.sources()):
        yield "sources", [plots.sources(fit)]
    yield "estimates", [plots.estimates(fit)]
    if len(fit.effects()):
        yield "forest", [plots.forest(fit)]
    yield "trajectories", [plots.trajectories(fit)]
    if "w0" in fit.variant.free:
        yield "shrinkage", [plots.shrinkage(fit)]
    for name in ("irts", "rate", "survivor", "cumulative", "qq"):
        yield name, plots.pages(getattr(plots, name), fit)
    if not any(prior.centre is None or prior.flat_sigma for prior in fit.problem.papers_priors):
        yield "prior_predictive", [plots.prior_predictive(fit)]
    yield "traces", [plots.traces(fit)]
    yield "ranks", [plots.ranks(fit)]


@styled
def draw_all(fit: Fit, folder: Path | None) -> dict[str, Shown]:
    """Draw every figure that suits the fit.

    `folder` gets a PNG file for each page, a PDF file for each kind, and a CSV file for each figure of groups.
    """
    shown = {}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        for name, figures in _kinds(fit):
            images = list(_render(figures, folder, name))
            embedded = [b64encode(image).decode() for image in images[:_MOST_EMBEDDED]]
            shown[name] = Shown(*CAPTIONS[name], embedded, len(images))
    return shown


def _render(figures: Iterable[Figure], folder: Path | None, name: str) -> Iterator[bytes]:
    with ExitStack() as stack:
        book = None
        if folder and name not in _PNG_ONLY:
            path = stack.enter_context(atomic(folder / f"{name}.pdf"))
            book = stack.enter_context(PdfPages(path, metadata={"CreationDate": None}))
        for page, figure in enumerate(figures, 1):
            figure.savefig(image := BytesIO(), format="png", dpi=_DPI, pil_kwargs={"compress_level": 3})
            if folder:
                with atomic(folder / (f"{name}_{page}.png" if page > 1 else f"{name}.png")) as path:
                    path.write_bytes(image.getvalue())
            if folder and hasattr(figure, "numbers"):
                write_csv(figure.numbers, folder / f"{name}.csv")
            if book:
                figure.set_layout_engine("none")
                book.savefig(figure)
            yield image.getvalue()
