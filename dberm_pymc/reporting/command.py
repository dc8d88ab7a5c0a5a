"""The command line that repeats a fit."""

import shlex
from typing import Any

from dberm_pymc.results.fit import Fit
from dberm_pymc.sampler.convergence import LEVEL
from dberm_pymc.sampler.sampling import MAX_SWEEPS
from dberm_pymc.variants import NO_STRAYS, PAPER

_DEFAULTS = {"priors": "flat", "sampler": "sweep", "max_sweeps": MAX_SWEEPS, "level": LEVEL}


def command(fit: Fit) -> str:
    """The command; empty if the fit took something that only Python can give."""
    reading, options = dict(fit.data.reading), dict(fit.record.options)
    sources = reading.pop("sources", ["<DataFrame>"])
    if "<DataFrame>" in [*sources, *reading.values()] or options.get("priors") is None or fit.record.extended:
        return ""
    if isinstance(formula := options.pop("formula"), dict):
        formula = [text if name == "default" else f"{name} ~ {text}" for name, text in formula.items()]
    flags = reading | {"variant": _variant(fit), "seed": fit.record.seed} | options
    flags |= {"sampler": fit.record.sampler, "formula": formula}
    words = [word for name, value in flags.items() for word in _flag(name, value)]
    return shlex.join(["dberm", "fit", *sources, "--out", "results", *words])


def _variant(fit: Fit) -> str | None:
    if fit.selection is None or (fit.selection.table["phase"] == "named").all():
        return fit.variant.name if fit.variant.allows_strays else f"{fit.variant.name},{NO_STRAYS}"
    return None if fit.variant.allows_strays else PAPER


def _flag(name: str, value: Any) -> list[str]:
    flag = "--" + name.replace("_", "-")
    if value is None or value == _DEFAULTS.get(name):
        return []
    if value is True:
        return [flag]
    if name == "window":
        return [flag, *map(_word, value)]
    return [word for one in (value if isinstance(value, list) else [value]) for word in (flag, _word(one))]


def _word(value: object) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
