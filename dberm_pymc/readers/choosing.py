"""Which sessions to read: ``--exclude``, ``--where``, and the numbering of the days that remain."""

from collections.abc import Sequence
from dataclasses import replace

from dberm_pymc.conditions import Condition, unknown_column
from dberm_pymc.days import NUMBERS, number_sessions
from dberm_pymc.errors import InputError, listing
from dberm_pymc.labels import folded, plain
from dberm_pymc.readers.events import Raw
from dberm_pymc.readers.options import Options
from dberm_pymc.readers.rows import Scope
from dberm_pymc.readers.spelling import check_labels, unified
from dberm_pymc.readers.subjects import SubjectsTable


def choose(raws: Sequence[Raw], table: SubjectsTable | None, options: Options, notes: list[str]) -> list[Raw]:
    """The sessions that are wanted, with all their columns. None has been decoded, so the others may be broken."""
    whole = unified(raws, notes)
    conditions = [condition for condition in options.where if table is None or condition not in table.conditions]
    on_numbers = [one for one in conditions if any(map(one.is_about, NUMBERS)) and not _values(whole, one)]
    chosen = _without_excluded(whole, options.exclude, notes)
    for condition in conditions:
        if condition not in on_numbers:
            chosen = _meeting(chosen, whole, condition, notes)
    _check_emptied(chosen, whole)
    if table:
        chosen = unified(table.describe(chosen, notes), notes)
    check_labels(chosen)

    chosen = whole = _numbered(chosen, notes)
    for condition in on_numbers:
        chosen = _meeting(chosen, whole, condition, notes)
    if not chosen:
        raise InputError("--where and --exclude leave no session.")
    return chosen


def _without_excluded(raws: Sequence[Raw], exclude: Sequence[str], notes: list[str]) -> list[Raw]:
    """Drop the subjects, or the sessions ``subject@session``, that were named."""
    wanted = set(map(folded, exclude))

    def names(raw: Raw) -> set[str]:
        return set(map(folded, [raw.subject, raw.name, f"{raw.subject}@{raw.label.split(' ')[0]}"]))

    if unknown := wanted.difference(*map(names, raws)):
        raise InputError(
            f"--exclude {listing(sorted(unknown))}: no such subject. There are {listing((r.name for r in raws), 30)}."
        )
    if wanted:
        notes.append(f"Excluded as asked: {listing((raw.name for raw in raws if names(raw) & wanted), 100)}.")
    return [raw for raw in raws if not names(raw) & wanted]


def _fields(raw: Raw) -> dict[str, str]:
    return {"subject": raw.subject, "session": raw.label, **raw.columns}


def _values(raws: Sequence[Raw], condition: Condition) -> list[str]:
    """Every value that a condition meets, in rows or in sessions; none if there is no such column."""
    in_rows = [raw.tested.values[condition] for raw in raws if raw.tested and condition in raw.tested.values]
    in_sessions = [condition.value_in(_fields(raw)) for raw in raws if not _tested_in_rows(raw, condition)]
    if not in_rows and all(value is None for value in in_sessions):
        return []
    tables = {id(values): values for values in in_rows}.values()
    return [value for values in tables for value in values] + [value or "" for value in in_sessions]


def _tested_in_rows(raw: Raw, condition: Condition) -> bool:
    return raw.tested is not None and condition in raw.tested.scopes


def _scope(raws: Sequence[Raw], condition: Condition) -> Scope:
    """One file may hold a single lever or phase, so what a column tells apart is judged over them all."""
    return max((raw.tested.scopes.get(condition, Scope.SESSIONS) for raw in raws if raw.tested), default=Scope.SESSIONS)


def _meeting(raws: Sequence[Raw], whole: Sequence[Raw], condition: Condition, notes: list[str]) -> list[Raw]:
    """The sessions that a condition keeps. A table's reader has already applied it to the rows."""
    values = _values(whole, condition)
    if not values:
        raise unknown_column(condition, (name for raw in whole for name in (*_fields(raw), *raw.headers)))
    condition.check_values(values)
    if _scope(whole, condition) != Scope.SESSIONS:
        tables = {raw.tested for raw in whole if raw.tested}
        count = sum(tested.rows_left_out.get(condition, 0) for tested in tables)
        notes.append(f"--where {condition} left out {count:,} rows.")
        return list(raws)

    def stays(raw: Raw) -> bool:
        if _tested_in_rows(raw, condition):
            return condition not in raw.emptied_by
        return condition.keeps(condition.value_in(_fields(raw)) or "")

    kept = list(filter(stays, raws))
    notes.append(f"--where {condition} left out {len(raws) - len(kept):,} of {len(raws):,} sessions.")
    return kept


def _check_emptied(raws: Sequence[Raw], whole: Sequence[Raw]) -> None:
    """A session with no row on the chosen lever did not respond. One with none in a phase may not have been run."""
    conditions = {condition for raw in raws for condition in raw.emptied_by}
    for condition in conditions:
        if _scope(whole, condition) == Scope.BLOCKS:
            names = listing(raw.name for raw in raws if condition in raw.emptied_by)
            raise InputError(
                f"--where {condition} leaves no row of {names}. If they were not run so, --exclude them. "
                "If they did not respond, give each a row with an empty time."
            )


def _numbered(raws: Sequence[Raw], notes: list[str]) -> list[Raw]:
    """With ``day`` and ``ordinal``, unless the data or the subjects table have such a column."""
    numbers, remarks = number_sessions(raws)
    given = {plain(name) for raw in raws for name in raw.columns}
    if "day" not in given:
        notes += remarks
    return [
        replace(raw, columns=raw.columns | {name: value for name, value in own.items() if name not in given})
        for raw, own in zip(raws, numbers, strict=True)
    ]
