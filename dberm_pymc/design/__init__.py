"""What was varied between and within subjects, as a linear model on the log parameters."""

from dberm_pymc.design.building import Formula, build_design
from dberm_pymc.design.contrasts import Contrast, contrasts
from dberm_pymc.design.layout import Design

__all__ = ["Contrast", "Design", "Formula", "build_design", "contrasts"]
