"""The spellings under which people head their columns."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dberm_pymc.errors import InputError, listing
from dberm_pymc.labels import plain

_ANIMALS = "subject subj sub animal rat mouse pigeon bird participant"
# For each role, tiers of spellings. A later tier is used only if no column has an earlier one.
_SPELLINGS = {
    "subject": [" ".join(f"{a} {a}s {a}id {a}no {a}number {a}name" for a in _ANIMALS.split()), "id"],
    "group": ["group groups grp groupid groupname", "treatment condition strain genotype"],
    "session": ["session sessionid sessionno sessionnumber sessionname", "day date"],
    "time": [
        "time times timestamp timestamps responsetime presstime eventtime sessiontime elapsed elapsedtime",
        "t onset datetime clock clocktime timeofday",
        "irt irts interresponsetime interresponsetimes",
    ],
    "length": ["sessionlength sessionduration sessionlen", "length"],
    "event": ["event events eventtype eventname eventcode code", "type lever side operandum"],
    "start": ["sessionstart sessionstarttime", "starttime start"],
}
_TIMED = ("time", "length", "start")
_FLAGS = {"time": "--times", "length": "--session-length", "event": "--codes", "start": "--origin"}
_UNITS = {
    "": None,
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["ms", "msec", "millis", "milliseconds"], 1e-3),
    **dict.fromkeys(["min", "mins", "minute", "minutes"], 60.0),
    **dict.fromkeys(["h", "hr", "hours"], 3600.0),
}


class Column(NamedTuple):
    """Where a column stands, the seconds in its unit if its header names one, and whether it holds IRTs."""

    position: int
    unit: float | None = None
    relative: bool = False


def _words(header: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).casefold())


def _unit(header: str) -> float | None:
    return _UNITS.get(_words(header)[-1]) if _words(header) else None


def _spelled(header: str, spellings: str, with_unit: bool) -> bool:
    words, known = _words(header), spellings.split()
    if "".join(words) in known:
        return True
    stem = words[:-2] if words[-2:-1] == ["in"] else words[:-1]
    return with_unit and _unit(header) is not None and "".join(stem) in known


def find(headers: Sequence[str], role: str, source: str = "") -> Column | None:
    """The column that has a role by its spelling."""
    for spellings in _SPELLINGS[role]:
        found = [i for i, header in enumerate(headers) if _spelled(header, spellings, role in _TIMED)]
        if len(found) > 1 and source:
            flag = _FLAGS.get(role, f"--{role}-column")
            raise InputError(
                f"{source}: {listing(headers[i] for i in found)} could each be the {role}. Name one with {flag}."
            )
        if found:
            return Column(found[0], _unit(headers[found[0]]), spellings.startswith("irt"))
    if role != "time":
        return None
    bare = [i for i, header in enumerate(headers) if _words(header) in (["seconds"], ["ms"], ["minutes"])]
    return Column(bare[0], _unit(headers[bare[0]])) if bare else None


def roles(
    headers: Sequence[str], named: Mapping[str, str | None], source: str, wanted: Sequence[str] = tuple(_SPELLINGS)
) -> dict[str, Column]:
    """The columns with a role: those that flags give by name or number, and then the rest by their spelling."""
    found = {}
    for role, name in named.items():
        if name is not None:
            position = _position(headers, name, source)
            known = find([headers[position]], role) or Column(position, _unit(headers[position]))
            found[role] = known._replace(position=position)
    taken = {column.position for column in found.values()}
    rest = ["" if position in taken else header for position, header in enumerate(headers)]
    return {role: column for role in wanted if (column := found.get(role) or find(rest, role, source))}


def _position(headers: Sequence[str], name: str, source: str) -> int:
    spelled = [plain(header) for header in headers]
    if spelled.count(plain(name)) == 1:
        return spelled.index(plain(name))
    if name.isdigit() and 1 <= int(name) <= len(headers):
        return int(name) - 1
    raise InputError(f"{source} has no single column '{name}'. Its columns are {listing(headers, 30)}.")
