"""Parameters and measures in words, and in the units of the paper's tables."""

from textwrap import fill

from dberm_pymc.measures import MEASURES
from dberm_pymc.parameters import HALF_LIVES, PARAMETERS
from dberm_pymc.variants import Variant


def name_of(parameter: str, variant: Variant) -> str:
    """A row's name in words."""
    if parameter in MEASURES:
        return MEASURES[parameter].meaning
    if variant.tied and parameter == "beta":
        return "shared decay of L, w and b, β"
    if variant.tied and parameter == "half_life_b0":
        return "shared half-life of L, w and b"
    if parameter in HALF_LIVES:
        return f"half-life of {PARAMETERS[parameter.removeprefix('half_life_')].symbol}"
    return f"{PARAMETERS[parameter].meaning}, {PARAMETERS[parameter].symbol}"


def paper_unit(parameter: str) -> tuple[float, str]:
    """What to multiply a value by, and the unit that gives."""
    if parameter == "mean_rate":
        return 60.0, "1/min"
    if parameter == "responses":
        return 1.0, "geometric mean"
    if parameter in MEASURES:
        return 1.0, ""
    if parameter in HALF_LIVES:
        return 1 / 60, "min"
    if parameter == "L0":
        return 1.0, "responses after the first"
    if PARAMETERS[parameter].decay_of:
        return 1000.0, "per 1000 s"
    return 1.0, PARAMETERS[parameter].unit


def with_unit(parameter: str, variant: Variant) -> str:
    """A row's name, and then any unit in brackets."""
    unit = paper_unit(parameter)[1]
    name = name_of(parameter, variant)
    return f"{name} ({unit})" if unit else name


def axis_label(parameter: str, variant: Variant) -> str:
    """The same in short lines."""
    text = with_unit(parameter, variant)
    return fill(text[0].upper() + text[1:], 28)
