"""Bout analysis of operant responding in extinction: DBERM (Cheung, Neisewander & Sanabria, 2012).

Names are imported when first used, so that the command line and the readers start without the numerical stack.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "DBERM": "bayes.distribution",
    "Data": "data",
    "Fit": "bayes.result",
    "InputError": "errors",
    "Prior": "bayes.priors",
    "SweepStep": "bayes.step",
    "build_model": "bayes.model",
    "check": "checks.checking",
    "compare": "bayes.comparison",
    "fit": "bayes.fitting",
    "fit_ml": "ml.fitting",
    "inspect": "readers.inspection",
    "load": "bayes.result",
    "log_density": "likelihood.density",
    "power": "studies.power",
    "read": "readers.reading",
    "report": "reporting.page",
    "select": "ml.selection",
    "sensitivity": "bayes.sensitivity",
    "simulate": "simulation",
    "true_values": "simulation",
}
_MODULES = ("plots", "probability")

__all__ = [*_HOMES, *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
