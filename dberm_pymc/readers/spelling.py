"""One spelling for each label, within a column and across files."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from dberm_pymc.errors import InputError
from dberm_pymc.labels import folded, is_spreadsheet_error, label_key
from dberm_pymc.readers.events import Raw
from dberm_pymc.readers.numbers import MISSING, numbers

_SUMMARY = re.compile(r"(\D*[\s_(])?(mean|average|avg|median|sd|std|stdev|s\.?e\.?m?\.?|total|sum)([)\s_]\D*)?", re.I)
_WITH_SEPARATORS = re.compile(r"[-+]?[\d.,]*\d")


def spellings(found: Iterable[str], notes: list[str], role: str) -> dict[str, str]:
    """Each label's first spelling. Subjects 1.1 and 1.10 may be two animals, so their numbers are left as they are."""
    key = folded if role == "subject" else label_key
    first: dict[str, str] = {}
    merged = {label: first.setdefault(key(label), label) if key(label) else label for label in dict.fromkeys(found)}
    notes += [f"'{label}' is taken as '{kept}'." for label, kept in merged.items() if label != kept]
    return merged


def one_spelling(column: pd.Series, notes: list[str], role: str) -> pd.Series:
    """A categorical column with `spellings` applied."""
    if len(set(map(label_key, column.cat.categories))) == len(column.cat.categories):
        return column
    return column.astype(object).map(spellings(column.dropna().unique(), notes, role)).astype("category")


def unified(raws: Sequence[Raw], notes: list[str]) -> list[Raw]:
    """The sessions with one spelling for each subject, session, column and value."""
    subjects = spellings((raw.subject for raw in raws), notes, "subject")
    sessions = spellings((raw.label for raw in raws), notes, "session")
    names = spellings((name for raw in raws for name in raw.columns), [], "column")
    found: dict[str, list[str]] = {}
    for raw in raws:
        for name, value in raw.columns.items():
            found.setdefault(names[name], []).append(value)
    values = {name: _column_spellings(name, texts, notes) for name, texts in found.items()}
    return [
        replace(
            raw,
            subject=subjects[raw.subject],
            label=sessions[raw.label],
            columns={names[name]: values[names[name]][value] for name, value in raw.columns.items()},
        )
        for raw in raws
    ]


def _column_spellings(name: str, texts: list[str], notes: list[str]) -> dict[str, str]:
    """As `spellings`, and numbers with decimal commas get points."""
    cells = [text for text in dict.fromkeys(texts) if text and text.lower() not in MISSING]
    pointed: dict[str, str] = {}
    if name != "group" and any("," in cell for cell in cells) and all(map(_WITH_SEPARATORS.fullmatch, cells)):
        with suppress(InputError):  # What is ambiguous stays text, and a formula that uses it is refused.
            values = numbers(pd.Series(cells, dtype=object), name)
            pointed = {cell: f"{value:.15g}" for cell, value in zip(cells, values, strict=True)}
    merged = spellings((pointed.get(text, text) for text in texts), notes, name)
    return {text: merged[pointed.get(text, text)] for text in texts}


def check_labels(raws: Sequence[Raw]) -> None:
    """Refuse subjects that may be one animal or no animal, and labels that are a spreadsheet's errors."""
    seen: dict[str, Raw] = {}
    for raw in raws:
        other = seen.setdefault(label_key(raw.subject), raw)
        if other.subject != raw.subject and _whole_number(raw.subject):
            raise InputError(
                f"{raw.source}: the subjects '{other.subject}' and '{raw.subject}' are the same number. "
                "If they are one animal, spell it one way; if they are two, rename one."
            )
        if raw.format == "table" and len(raws) > 1 and _SUMMARY.fullmatch(raw.subject):
            raise InputError(
                f"{raw.source}: {raw.subject} looks like a summary of the others, not an animal. "
                f'Give --exclude "{raw.subject}", or rename it.'
            )
        for label in (raw.subject, raw.label, raw.columns.get("group", "")):
            if is_spreadsheet_error(label):
                raise InputError(f"{raw.place}: the label {label} is a spreadsheet's error. Correct the cell.")


def _whole_number(label: str) -> bool:
    return label_key(label).lstrip("-").isdigit()
