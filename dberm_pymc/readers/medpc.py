"""MED-PC files, labelled and stripped: split into sessions of lettered variables and arrays."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from string import ascii_uppercase

import numpy as np

from dberm_pymc.errors import InputError, listing
from dberm_pymc.parameters import Floats

END_MARKER = -987.987
_BAD_DATES = "the header's dates and times are not MED-PC's month/day/year and hour:minute:second."

_SESSION = re.compile(r"^[ \t]*Start Date:", re.M | re.I)
_LETTER = re.compile(r"^([A-Z]):", re.M)
_FIELD = re.compile(r"^[ \t]*([A-Za-z ]{3,}):(.*)$", re.M)
_COMMENT = re.compile(r"^[ \t]*(\\|File:).*$", re.M)
_STRIPPED = re.compile(r"\s*(\d{1,4}[ \t]*\n){6}(.*\n){3}(\d{1,2}[ \t]*\n){7}(.*\n){2}0?\.\d[ \t]*\n")
_STRIPPED_HEADER = 19
_CONDENSED = re.compile(
    r"^[ \t]*BOX:(?P<box>.*)SUBJECT:(?P<subject>.*)EXPERIMENT:(?P<experiment>.*)GROUP:(?P<group>.*)MSN:(?P<msn>.*)\n+"
    r"[ \t]*START: *(?P<start_date>\S+) +(?P<start_time>\S+) +END: *(?P<end_date>\S+) +(?P<end_time>\S+)",
    re.M,
)
# What someone typed to the right of a row of values, in a spreadsheet.
SIDE_CELLS = re.compile(r"(?<=\d)\t{2,}\S.*")


@dataclass(frozen=True, eq=False)
class Block:
    """One session of a file. An array is parsed when it is asked for; a variable is an array of one.

    A `fault` is raised only then too, so that a damaged session can be left out.
    """

    place: str
    header: dict[str, str]
    began: datetime | None
    ended: datetime | None
    arrays: dict[str, partial[Floats]]
    fault: str = ""

    @property
    def duration(self) -> float | None:
        """The header's seconds from start to end: an upper limit on the session's length."""
        if self.began is None or self.ended is None:
            return None
        return (self.ended - self.began).total_seconds() % 86400 + 86400 * max((self.ended - self.began).days, 0)

    def array(self, letter: str, *, trim: bool = False) -> Floats:
        """The values up to the end marker or, if there is none and with `trim`, up to the zero padding."""
        if self.fault:
            raise InputError(f"{self.place}: {self.fault}")
        if letter.upper() not in self.arrays:
            raise InputError(
                f"{self.place}: there is no {letter}, only {listing(sorted(self.arrays), 26)}. "
                "The file may be cut short; dberm inspect shows what it holds."
            )
        values = self.arrays[letter.upper()]()
        ends = np.flatnonzero(np.abs(values - END_MARKER) < 0.02)
        if len(ends):
            return values[: ends[0]]
        return np.trim_zeros(values, "b") if trim else values

    def could_hold(self, letter: str, count: int) -> bool:
        """Whether an array may have `count` values or more. It is quicker to tell than to parse the array."""
        (content, *_) = self.arrays[letter].args
        return len(content) >= (2 * count if isinstance(content, str) else count)

    def value(self, name: str) -> float:
        """A variable such as ``H``, or an element such as ``T(0)``."""
        letter, index = re.sub(r"[\s)\]]", "", name).replace("[", "(").partition("(")[::2]
        values = self.array(letter)
        if not index and len(values) != 1:
            raise InputError(f"{self.place}: {name} is an array, not a variable. Name an element, as in {name}(0).")
        if index and not (index.isdigit() and int(index) < len(values)):
            raise InputError(f"{self.place}: there is no {name}, for {letter} has {len(values)} values.")
        return float(values[int(index or 0)])


def is_medpc(head: str) -> bool:
    """Whether a file's first lines are MED-PC's."""
    if _STRIPPED.match(head) or _CONDENSED.search(head):
        return True
    return bool(_SESSION.search(head) and re.search(r"^\s*(Box|MSN):|^[A-Z]:\s+0:", head, re.M | re.I))


def blocks(text: str, source: str) -> list[Block]:
    """The sessions in a file whose lines end in a line feed."""
    return list((_stripped if _STRIPPED.match(text) else _labelled)(text, source))


def _labelled(text: str, source: str) -> Iterator[Block]:
    text = _COMMENT.sub("", text)
    if "\t\t" in text:
        text = SIDE_CELLS.sub("", text)
    if "START:" in text:
        text = _CONDENSED.sub(_as_labelled_header, text)
    starts = [match.start() for match in _SESSION.finditer(text)]
    if not starts or _LETTER.search(text, 0, starts[0]):
        raise InputError(f"{source}: there are data before the first Start Date line, so the file is damaged.")
    for number, (start, end) in enumerate(zip(starts, [*starts[1:], len(text)], strict=True), 1):
        top, *parts = _LETTER.split(text[start:end])
        header = {key.strip().lower(): value.strip() for key, value in _FIELD.findall(top)}
        place = f"{source}, session {number} (subject {header.get('subject') or 'blank'})"
        arrays = {
            letter: partial(_parse, body, f"{place}, {letter}")
            for letter, body in zip(parts[::2], parts[1::2], strict=True)
        }
        fields = {end: (header.get(f"{end} date"), header.get(f"{end} time")) for end in ("start", "end")}
        moments = {end: _moment(date, time) for end, (date, time) in fields.items() if date and time}
        fault = _BAD_DATES if None in moments.values() else ""
        if len(arrays) < len(parts) // 2 or not arrays:
            fault = "there are no arrays or a letter stands twice, so the file is damaged."
        yield Block(place, header, moments.get("start"), moments.get("end"), dict(arrays), fault)


def _as_labelled_header(condensed: re.Match[str]) -> str:
    fields = condensed.groupdict()
    names = sorted(fields, key=lambda name: name != "start_date")
    return "\n".join(f"{name.replace('_', ' ')}: {fields[name]}" for name in names)


def _moment(date: str, time: str) -> datetime | None:
    for form in ("%m/%d/%y %H:%M:%S", "%m/%d/%Y %H:%M:%S", "%Y-%m-%d %H:%M:%S"):
        with suppress(ValueError):
            return datetime.strptime(f"{date} {time}", form)
    return None


def _parse(body: str, place: str) -> Floats:
    """Each row begins with the index of its first value, which shows whether any are lost."""
    words = np.array(body.replace(",", ".").replace(":", ": ").split(), dtype=np.dtypes.StringDType())
    labels = np.strings.endswith(words, ":")
    try:
        values, indices = words[~labels].astype(float), np.strings.rstrip(words[labels], ":").astype(int)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{place}: the file is damaged ({error}).") from None
    wrong = indices != np.flatnonzero(labels) - np.arange(len(indices))
    if wrong.any():
        raise InputError(
            f"{place}: values are missing or repeated before index {indices[wrong][0]}, so the file is damaged."
        )
    decimals = {len(str(word).partition(".")[2]) for word in words[~labels][[0, -1]]} if len(values) else set()
    cut = len(words) and not body[-1].isspace() and (labels[-1] or len(decimals) > 1)
    if cut or not np.isfinite(values).all() or (len(values) > 1 and not labels[0]):
        raise InputError(f"{place}: the file ends in the middle of a row, or is damaged.")
    return values


def _stripped(text: str, source: str) -> Iterator[Block]:
    """18 header lines, a format number, the lengths of A to Z, and then their values."""
    lines = text.strip().split("\n")
    at = number = 0
    while at < len(lines):
        number += 1
        place, top = f"{source}, session {number}", [line.strip() for line in lines[at : at + _STRIPPED_HEADER]]
        try:
            first = at + _STRIPPED_HEADER + len(ascii_uppercase)
            sizes = np.array(lines[at + _STRIPPED_HEADER : first], dtype=np.uint32).astype(int)
            at = first + int(sizes.sum())
            values = np.array([line.replace(",", ".") for line in lines[first:at]], dtype=float)
        except (ValueError, OverflowError) as error:
            raise InputError(f"{place}: the file is damaged ({error}).") from None
        if at > len(lines) or not np.isfinite(values).all():
            raise InputError(f"{place}: the file holds fewer values than its header announces, so it is cut short.")
        began = _moment("/".join(top[:3]), ":".join(top[10:13]))
        ended = _moment("/".join(top[3:6]), ":".join(top[13:16]))
        if began is None or ended is None:
            raise InputError(f"{place}: {_BAD_DATES}")
        arrays = zip(ascii_uppercase, np.split(values, np.cumsum(sizes)), strict=False)
        header = dict(zip(("subject", "experiment", "group", "box"), top[6:10], strict=True))
        yield Block(place, header, began, ended, {letter: partial(_unmarked, array) for letter, array in arrays})
        while at < len(lines) and lines[at].strip()[:1] in ("", "\\"):  # Blank lines and comments
            at += 1


def _unmarked(values: Floats) -> Floats:
    return values[1:] if len(values) and values[0] < 0 else values
