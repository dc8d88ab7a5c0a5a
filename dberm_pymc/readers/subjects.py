"""The subjects table: groups and other columns, by subject or by subject and session."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from dberm_pymc.conditions import Condition
from dberm_pymc.errors import InputError, listing
from dberm_pymc.labels import folded, label_key, plain
from dberm_pymc.readers.events import Raw
from dberm_pymc.readers.headers import Column, find, roles
from dberm_pymc.readers.options import Options
from dberm_pymc.readers.rows import passing, tested_columns
from dberm_pymc.readers.sheets import Sheet, open_sheet
from dberm_pymc.readers.spelling import one_spelling
from dberm_pymc.readers.stamps import lengths_in_seconds

_NAMES_AN_ANIMAL = re.compile(r"id$|^id|tag|chip|name|animal|subj|mouse|^rat(no|num|$)")


@dataclass(frozen=True, eq=False)
class SubjectsTable:
    """The table's rows by line number, with their columns' roles."""

    sheet: Sheet
    headers: list[str]
    roles: dict[str, Column]
    rows: pd.DataFrame
    options: Options

    @classmethod
    def open(cls, options: Options) -> "SubjectsTable | None":
        """The table that the options name."""
        if options.subjects is None:
            return None
        sheet = open_sheet(options.subjects, None, lambda sheet: _header(sheet, options) is not None)
        header = _header(sheet, options)
        if header is None:
            wanted = options.subject_column or "subject"
            raise InputError(f"{sheet.source} has no column '{wanted}'. Name the subjects' with --subject-column.")
        headers = sheet.top[header]
        named = {"subject": options.subject_column, "group": options.group_column, "length": options.length_name}
        named = {role: name for role, name in named.items() if plain(name) in map(plain, headers)}
        columns = roles(headers, named, sheet.source, ("subject", "group", "session", "length"))
        if "session" in columns and not plain(headers[columns["session"].position]).startswith("session"):
            del columns["session"]
        return cls(sheet, headers, columns, sheet.body(header), options)

    @cached_property
    def conditions(self) -> dict[Condition, int]:
        """The conditions on its columns, with their positions. The data have their own subjects and sessions."""
        keys = [self.roles[role].position for role in ("subject", "session") if role in self.roles]
        found = tested_columns(self.options.where, self.headers)
        if "group" in self.roles:
            found |= {one: self.roles["group"].position for one in self.options.where if one.is_about("group")}
        return {
            condition: position
            for condition, position in found.items()
            if position not in keys or not (condition.is_about("subject") or condition.is_about("session"))
        }

    def describe(self, raws: Sequence[Raw], notes: list[str]) -> list[Raw]:
        """The sessions that its conditions keep, in the table's order and with its columns."""
        self._check_columns(raws)
        subject_header = self.headers[self.roles["subject"].position]
        notes += self.sheet.notes
        if plain(subject_header) != "subject":
            notes.append(f"{self.sheet.source} is matched to the data on its column '{subject_header}'.")
        if "group" in self.roles and plain(name := self.headers[self.roles["group"].position]) != "group":
            notes.append(f"{self.sheet.source}: the column '{name}' gives the groups.")

        lines = self._matching_lines(raws, notes)
        wanted = pd.Series(True, self.rows.index)
        for condition, position in self.conditions.items():
            condition.check_values(self._texts(position))
            wanted &= passing(condition, self.rows[position])
            before = len(lines)
            lines = {raw: kept for raw, own in lines.items() if (kept := [line for line in own if wanted[line]])}
            notes.append(f"--where {condition} left out {before - len(lines):,} of {before:,} sessions.")
        nameless = wanted & (self._texts(self.roles["subject"].position) == "")
        if nameless.any():
            raise InputError(f"{self.sheet.source}, line {nameless.idxmax()}: the subject is missing.")
        self._note_unused(wanted, lines, notes)
        return self._joined(lines, notes)

    def _texts(self, position: int) -> pd.Series:
        return self.rows[position].astype(object).fillna("")

    def _check_columns(self, raws: Sequence[Raw]) -> None:
        """Refuse a column that was named and is nowhere, and a second column that could be the subject."""
        options, source = self.options, self.sheet.source
        from_tables = all(raw.format == "table" for raw in raws)
        grouped = "group" in self.roles and plain(self.headers[self.roles["group"].position])
        in_data = from_tables and all("group" in raw.columns for raw in raws)
        for name, found in (
            (options.group_column, in_data or grouped == plain(options.group_column)),
            (options.subject_column, from_tables or plain(options.subject_column) in map(plain, self.headers)),
        ):
            if name and not found:
                raise InputError(
                    f"{source} has no single column '{name}'. Its columns are {listing(self.headers, 30)}."
                )
        if plain(options.subject_column) not in map(plain, self.headers):
            self._check_rivals({label_key(raw.subject) for raw in raws})

    def _check_rivals(self, subjects: set[str]) -> None:
        chosen = self.roles["subject"].position
        keys = {position: self._texts(position).map(label_key) for position in range(len(self.headers))}
        matches = {position: len(subjects.intersection(column)) for position, column in keys.items()}
        for position, name in enumerate(self.headers):
            could_name = _NAMES_AN_ANIMAL.search(plain(name)) or plain(self.headers[chosen]) == "id"
            enough = matches[position] >= max(matches[chosen], 1)
            one_each = keys[position].nunique() >= keys[chosen].nunique()
            differs = (keys[position] != keys[chosen])[keys[position].isin(subjects)].any()
            if could_name and enough and one_each and differs:
                raise InputError(
                    f"{self.sheet.source}: the columns '{self.headers[chosen]}' and '{name}' could each be the "
                    f"subject. They hold {matches[chosen]} and {matches[position]} of the data's {len(subjects)} "
                    "subjects, on different rows. Name one with --subject-column."
                )

    def _matching_lines(self, raws: Sequence[Raw], notes: list[str]) -> dict[Raw, list[int]]:
        """Each session's lines: those for its label, for its date, or for its subject as a whole."""
        subjects = self._texts(self.roles["subject"].position)
        by_session = "session" in self.roles
        sessions = self._texts(self.roles["session"].position) if by_session else [""] * len(subjects)
        listed: dict[tuple[str, str], list[int]] = {}
        for line, subject, session in zip(subjects.index, subjects, sessions, strict=True):
            listed.setdefault((folded(subject), label_key(session).removesuffix(" 00:00:00")), []).append(line)
        # Spreadsheets turn 007 into 7.
        typed = set(subjects.map(folded))
        as_numbers = {label_key(name): name for name in typed}

        lines = {}
        for raw in raws:
            subject = folded(raw.subject)
            if subject not in typed and label_key(subject) in as_numbers:
                subject = as_numbers[label_key(subject)]
                notes.append(f"'{raw.subject}' is taken as '{subject}' in {self.sheet.source}.")
            keys = [(subject, label_key(session)) for session in (raw.label, raw.label.split(" ")[0], "")]
            lines[raw] = next((listed[key] for key in keys if key in listed), [])
        if unlisted := dict.fromkeys(raw.name if by_session else raw.subject for raw in raws if not lines[raw]):
            spare = self._spare(pd.Series(True, self.rows.index), lines)
            others = f" It lists {listing(spare, 30)}, which the data lack." if spare else ""
            raise InputError(
                f"{self.sheet.source} has no row for {listing(unlisted, 30)}.{others} Add them, or --exclude them."
            )
        return lines

    def _spare(self, wanted: pd.Series, lines: dict[Raw, list[int]]) -> list[str]:
        used = {line for own in lines.values() for line in own}
        excluded = {folded(name.partition("@")[0]) for name in self.options.exclude}
        subjects = self._texts(self.roles["subject"].position)[wanted]
        spare = (subject for line, subject in subjects.items() if line not in used and folded(subject) not in excluded)
        return list(dict.fromkeys(filter(None, spare)))

    def _note_unused(self, wanted: pd.Series, lines: dict[Raw, list[int]], notes: list[str]) -> None:
        if spare := self._spare(wanted, lines):
            notes.append(
                f"{self.sheet.source} lists {listing(spare)}, for which no data were read. "
                "They are not counted as non-responders."
            )

    def _joined(self, lines: dict[Raw, list[int]], notes: list[str]) -> list[Raw]:
        rows = self.rows.loc[sorted({line for own in lines.values() for line in own})]
        keys = {self.roles[role].position for role in ("subject", "session", "length") if role in self.roles}
        cells = {name: rows[i] for i, name in enumerate(self.headers) if name and i not in keys}
        if "group" in self.roles:
            cells = {name: column for name, column in cells.items() if plain(name) != "group"}
            cells["group"] = rows[self.roles["group"].position]
        frame = pd.DataFrame({name: one_spelling(column, [], name) for name, column in cells.items()}, rows.index)
        described = frame.astype(object).fillna("").to_dict("index")
        lengths = dict.fromkeys(rows.index, None)
        if column := self.roles.get("length"):
            seconds = lengths_in_seconds(rows[column.position], column, self.options, self.sheet.source)
            lengths = {
                line: None if np.isnan(one) else float(one) for line, one in zip(rows.index, seconds, strict=True)
            }

        joined, regrouped = [], []
        for raw, (line, *repeats) in sorted(lines.items(), key=lambda pair: pair[1][0]):
            columns = described.get(line, {})
            for again in repeats:
                if (described.get(again, {}), lengths[again]) != (columns, lengths[line]):
                    raise InputError(
                        f"{self.sheet.source}, line {again}: {raw.subject} is listed again, with other values."
                    )
            own_group = raw.columns.get("group")
            if raw.format == "table" and own_group and folded(columns.get("group", own_group)) != folded(own_group):
                regrouped.append(raw.name)
            replaced = set(map(plain, columns))
            kept = {name: value for name, value in raw.columns.items() if plain(name) not in replaced}
            joined.append(replace(raw, columns=kept | columns, listed_length=lengths[line]))
        if regrouped:
            notes.append(
                f"{self.sheet.source} gives {listing(regrouped)} another group than the data do; the table's is used."
            )
        return joined


def _header(sheet: Sheet, options: Options) -> int | None:
    def names_subject(row: list[str]) -> object:
        return find(row, "subject") or plain(options.subject_column) in map(plain, row)

    found = sheet.header_row(lambda row: sum(map(bool, row)) > 1 and names_subject(row))
    return sheet.header_row(names_subject) if found is None else found
