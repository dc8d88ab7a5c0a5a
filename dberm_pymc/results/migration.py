"""Bring the JSON document of an earlier format up to the present one."""

from typing import Any

import numpy as np

_FORMAT_1_PARAMETERS = ("delta", "L0", "w0", "b0", "gamma", "alpha", "beta", "c", "omega")
_FORMAT_1_EFFECTS = {"subject": "subjects", "condition": "subjects within conditions"}


def from_format_1(document: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had the paper's nine parameters, unnamed, no strays, and at most two nested random intercepts."""
    ml = {
        name: {"values": values, "log_likelihoods": log_likelihoods, "strays": False}
        for name, (values, log_likelihoods) in document["ml"].items()
    }
    design = {key: value for key, value in document["design"].items() if key != "condition"}
    design["random_effects"] = _intercepts(document["design"])
    return document | {"parameters": _FORMAT_1_PARAMETERS, "strays": False, "ml": ml, "design": design}


def _intercepts(design: dict[str, Any]) -> dict[str, Any]:
    """A level had an effect if it had more units than the one above it, and fewer than there were sessions."""
    terms, coarser = {}, 0
    for name, description in _FORMAT_1_EFFECTS.items():
        units, unit = np.unique(np.asarray(design[name])[design["responded"]], return_inverse=True)
        if coarser < len(units) < len(unit):
            terms[name] = {"unit": unit.tolist(), "weight": [1.0] * len(unit), "description": description}
            coarser = len(units)
    return terms
