"""From the text of a formula to its terms and the values of its variables, through formulaic."""

import re

import numpy as np
import pandas as pd

from dberm_pymc.errors import InputError, listing


def terms_of(formula: str) -> list[list[str]]:
    """The terms other than the intercept, each as a list of variables such as ``sex`` or ``C(day)``."""
    if formula.strip() == "group":  # The default needs no parser, and importing one takes half a second.
        return [["group"]]
    import formulaic

    try:
        parsed = formulaic.Formula(formula.strip().removeprefix("~"))
    except (formulaic.errors.FormulaicError, SyntaxError) as error:
        raise InputError(f"The formula '{formula}' cannot be read: {str(error).splitlines()[0]}") from None
    if not isinstance(parsed, formulaic.SimpleFormula):
        raise InputError(f"Give only the right-hand side of '{formula}'. Subject effects are added for you.")
    return [[factor.expr for factor in term.factors] for term in parsed if term.degree > 0]


def evaluate(variable: str, table: pd.DataFrame) -> pd.Series:
    """A variable for each session of `table`: numbers for a slope, or a categorical of labels for a factor."""
    wrapped = re.fullmatch(r"C\(`?([^`,()]+)`?\)", variable)
    name = _column(wrapped[1] if wrapped else variable, table)
    if name is None:
        return _computed(variable, table)
    text = _complete(name, table)
    numbers = pd.to_numeric(text, errors="coerce")
    if name == "group" or numbers.isna().any():
        return pd.Series(pd.Categorical(text, text.unique()))
    if not wrapped:
        return numbers.astype(float)
    labels = name + " " + text
    return pd.Series(pd.Categorical(labels, labels[numbers.sort_values().index].unique()))


def _column(name: str, table: pd.DataFrame) -> str | None:
    return next((column for column in table if column.lower() == name.strip().lower()), None)


def _complete(name: str, table: pd.DataFrame) -> pd.Series:
    """A column with no gaps, and not a mixture of numbers and placeholders for missing ones."""
    text = table[name]
    missing = text == ""
    if name != "group" and pd.to_numeric(text, errors="coerce").notna().any():
        missing |= text.str.lower().isin(["na", "n/a", "nan", "inf", "?", "-", "."])
    if missing.any():
        raise InputError(
            f"The formula uses '{name}', which has no value for {listing(table['subject'][missing].unique())}. "
            "Fill it in, or --exclude them."
        )
    return text


def _computed(variable: str, table: pd.DataFrame) -> pd.Series:
    import formulaic

    numeric = {name: pd.to_numeric(table[name].replace("", "x"), errors="coerce") for name in table}
    try:
        with np.errstate(all="ignore"):
            values = formulaic.model_matrix(f"0 + {variable}", pd.DataFrame(numeric), na_action="ignore", context={})
    except (formulaic.errors.FormulaicError, SyntaxError):
        raise InputError(
            f"The formula uses '{variable}', but the data's columns are {listing(table)}. Add it to the subjects table."
        ) from None
    if values.shape[1] != 1 or not np.isfinite(values.to_numpy(float)).all():
        raise InputError(f"'{variable}' must give one finite number for each session. For a factor, write C(column).")
    return pd.Series(values.to_numpy(float)[:, 0])
