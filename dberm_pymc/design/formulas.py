"""From the text of a formula to its terms and the values of its variables, through formulaic."""

import re

import numpy as np
import pandas as pd

from dberm_pymc.errors import InputError, listing
from dberm_pymc.labels import is_spreadsheet_error

# The defaults need no parser, and importing one takes half a second.
_PLAIN = {"group": [["group"]], "1": []}
_RANDOM = re.compile(r"\+?\s*\(([^()|]*(?:\([^()|]*\)[^()|]*)*)\|\|?([^()|]*)\)")


def split_random(formula: str) -> tuple[str, list[str]]:
    """The formula without its terms such as ``(1 | Run)``, and their groupings. Subjects' own terms are automatic."""
    groupings = []
    for varying, grouping in _RANDOM.findall(formula):
        name = grouping.strip().strip("`")
        if name.lower() == "subject":
            continue
        if varying.strip() != "1":
            raise InputError(
                f"The formula gives {name} slopes of its own, which only subjects have. Write (1 | {name})."
            )
        groupings.append(name)
    return _RANDOM.sub("", formula).strip().removeprefix("+") or "1", groupings


def batch_labels(grouping: str, table: pd.DataFrame) -> tuple[str, pd.Series]:
    """A grouping's name, and each session's label in it. ``Run:cage`` is the cages within each run."""
    names = []
    for part in grouping.split(":"):
        name = _column(part.strip().strip("`"), table)
        if name is None:
            raise InputError(f"The formula uses (1 | {grouping}), but the data's columns are {listing(table, 30)}.")
        names.append(name)
    labels = pd.concat([_complete(name, table) for name in names], axis=1).agg(", ".join, axis=1)
    return ":".join(names), labels


def terms_of(formula: str) -> list[list[str]]:
    """The terms other than the intercept, each as a list of variables such as ``sex`` or ``C(day)``."""
    if formula.strip() in _PLAIN:
        return _PLAIN[formula.strip()]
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
    wrapped = column_of(variable) != variable
    name = _column(column_of(variable), table)
    if name is None:
        return _computed(variable, table)
    text = _complete(name, table)
    numbers = pd.to_numeric(text, errors="coerce")
    if name != "group" and not wrapped:
        _check_not_mistyped(name, text, numbers)
    if name == "group" or numbers.isna().any():
        return pd.Series(pd.Categorical(text, text.unique()))
    if not wrapped:
        return numbers.astype(float)
    labels = name + " " + text
    return pd.Series(pd.Categorical(labels, labels[numbers.sort_values().index].unique()))


def column_of(variable: str) -> str:
    """``day`` for ``C(day)``; any other variable as it is."""
    wrapped = re.fullmatch(r"C\(`?([^`,()]+)`?\)", variable)
    return wrapped[1] if wrapped else variable


def _check_not_mistyped(name: str, text: pd.Series, numbers: pd.Series) -> None:
    """One stray letter or comma must not turn a slope into a factor with a level for each value."""
    numeric = text.str.fullmatch(r"[-+]?[\d.,]*\d")
    if numbers.isna().any() and numeric.mean() >= 0.5:
        raise InputError(
            f"The formula uses '{name}', which holds numbers but also {listing(text[numbers.isna()].unique(), 5)}. "
            f"Correct those; or, if it is a factor, write C({name})."
        )


def _column(name: str, table: pd.DataFrame) -> str | None:
    return next((column for column in table if column.lower() == name.strip().lower()), None)


def _complete(name: str, table: pd.DataFrame) -> pd.Series:
    """A column with no gaps, and not a mixture of numbers and placeholders for missing ones."""
    text = table[name]
    missing = (text == "") | text.map(is_spreadsheet_error)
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
            # The braces keep ** and + as Python's, not as the formula's own operators.
            values = formulaic.model_matrix(
                f"0 + {{{variable}}}", pd.DataFrame(numeric), na_action="ignore", context={}
            )
    except (formulaic.errors.FormulaicError, SyntaxError):
        raise InputError(
            f"The formula uses '{variable}', but the data's columns are {listing(table)}. Add it to the subjects table."
        ) from None
    if values.shape[1] != 1 or not np.isfinite(values.to_numpy(float)).all():
        raise InputError(f"'{variable}' must give one finite number for each session. For a factor, write C(column).")
    return pd.Series(values.to_numpy(float)[:, 0])
