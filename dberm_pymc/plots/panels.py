"""Which groups share a panel, and the Axes that a figure of several panels draws on."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import is_color_like
from matplotlib.figure import Figure

from dberm_pymc.arguments import as_list
from dberm_pymc.data import ONE_GROUP
from dberm_pymc.design.formulas import column_of
from dberm_pymc.errors import InputError, listing
from dberm_pymc.plots.style import grid, literal, series
from dberm_pymc.results.fit import Fit
from dberm_pymc.results.labels import named

type Target = Axes | Sequence[Axes] | np.ndarray | None
type Names = str | Sequence[str] | None
type Colours = Sequence[Any] | Mapping[str, Any] | None

_MOST_SERIES, _SERIES_A_PANEL = 6, 4


class Series(NamedTuple):
    """One group in a panel: its label in the tables and in the legend, and its colour, marker and dashes."""

    group: str
    label: str
    look: dict[str, Any]


class Panel(NamedTuple):
    """The groups that are drawn together."""

    title: str
    series: list[Series]


def chosen(wanted: Names, known: Iterable[str], kind: str) -> list[str]:
    """The names that the user picked, or all."""
    known = list(dict.fromkeys(known))
    if wanted is None:
        return known
    names = as_list(wanted)
    unknown = [name for name in names if name not in known]
    if unknown or not names:
        raise InputError(f"{listing(map(str, unknown))}: not among this fit's {kind}, which are {listing(known, 30)}.")
    return names


def coloured_factor(fit: Fit) -> str:
    """The factor that colour stands for: the first one between subjects, if there is one. Empty for one group."""
    levels = fit.labels.groups
    within = set(map(column_of, fit.problem.design.within_subjects))
    varying = [factor for factor in levels if levels[factor].nunique() > 1]
    return min(varying, key=lambda factor: (levels[factor].nunique() > _MOST_SERIES, factor in within), default="")


def panels(fit: Fit, groups: Names, colours: Colours, together: bool = False) -> list[Panel]:
    """Colour by one factor and a panel for each combination of the others; or all `together` in one."""
    labels = chosen(groups, fit.members, "groups")
    levels, factor = fit.labels.groups.loc[labels], coloured_factor(fit)
    others = [name for name in levels if name != factor and levels[name].nunique() > 1]
    if not factor or (together and others):
        looks = [_look(index, [label], colours) for index, label in enumerate(labels)]
        return [Panel("", list(map(Series, labels, map(fit.labels.in_words, labels), looks)))]

    order = list(fit.labels.groups[factor].unique())
    by_title: dict[str, list[Series]] = {}
    for label, row in levels.iterrows():
        title = ", ".join(named(name, row[name]) for name in others)
        look = _look(order.index(row[factor]), [str(label), row[factor]], colours)
        by_title.setdefault(title, []).append(Series(str(label), named(factor, row[factor]), look))

    found = []
    for title, members in by_title.items():
        size = len(members) if together or len(members) <= _MOST_SERIES else _SERIES_A_PANEL
        found += [Panel(title, list(part)) for part in batched(members, size)]
    return found


def _look(index: int, names: Sequence[str], colours: Colours) -> dict[str, Any]:
    look = series(index)
    if isinstance(colours, Mapping):
        look["color"] = next((colours[name] for name in names if name in colours), look["color"])
    elif colours is not None:
        given = as_list(colours)
        look["color"] = given[index % len(given)] if given else None
    if not is_color_like(look["color"]):
        raise InputError(f"{look['color']!r} is not a colour. Give a name such as 'teal', or one such as '#0072B2'.")
    return look


def canvas(ax: Target, count: int, columns: int, height: float, width: float) -> tuple[Figure, list[Axes]]:
    """The user's Axes, one for each of `count` panels, or else those of a new figure."""
    if ax is None:
        figure, made = grid(count, columns, height, width)
        return figure, list(made)
    axes = list(np.ravel(np.array(ax, dtype=object)))
    if len(axes) != count or not all(isinstance(one, Axes) for one in axes):
        raise InputError(f"This figure has {count} panels. Give as many Axes, or use its options to choose fewer.")
    return axes[0].get_figure(root=True), axes


def add_legends(axes: Sequence[Axes], drawn: Sequence[Panel]) -> None:
    """A legend in each panel whose series are not those of the one before."""
    before: list[str] = []
    for ax, panel in zip(axes, drawn, strict=True):
        labels = [one.label for one in panel.series]
        if labels != before and labels != [ONE_GROUP]:
            handles = [ax.plot([], [], ms=3.5, **one.look)[0] for one in panel.series]
            ax.legend(handles, [literal(label, 30) for label in labels], fontsize=7, handlelength=2.4)
        before = labels


def say_if_cut(figure: Figure, shown: int, count: int, kind: str, option: str) -> None:
    """Note beneath a figure that it does not hold everything."""
    if shown < count:
        figure.supxlabel(f"{shown} of {count} {kind} are shown. The option {option}= chooses others.", fontsize=7)
