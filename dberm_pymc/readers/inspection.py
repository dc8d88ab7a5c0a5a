"""What a raw file holds, and the flags that would read it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from dberm_pymc.files import PathLike
from dberm_pymc.parameters import Floats
from dberm_pymc.readers.events import Events, Raw
from dberm_pymc.readers.formats import head_of, read_source, rig_text
from dberm_pymc.readers.medpc import Block, blocks, is_medpc
from dberm_pymc.readers.options import Options
from dberm_pymc.readers.packing import unpack, unpadded
from dberm_pymc.readers.sheets import WORKBOOKS, checked
from dberm_pymc.readers.text import read_utf8
from dberm_pymc.readers.units import fitting_units

_MOST_CODES = 60


@dataclass(frozen=True, eq=False, repr=False)
class Inspection:
    """Tables of a file's sessions, arrays and codes, and likely flags with the likeliest first."""

    tables: dict[str, pd.DataFrame]
    suggestions: list[str]

    def __repr__(self) -> str:
        parts = [
            f"{title}\n{table.to_string(index=False, float_format='%.10g')}"
            for title, table in self.tables.items()
            if len(table)
        ]
        return "\n\n".join([*parts, "\n  ".join(["Flags to try", *self.suggestions])])


class _Guess(NamedTuple):
    flags: str
    times: Floats
    codes: Floats | None


def inspect(path: PathLike, *, sheet: str | None = None) -> Inspection:
    """List a file's sessions, arrays and codes with their counts and ranges, and suggest how to read it."""
    file = checked(path)
    raws = list(read_source(file, Options(sheet=sheet)))
    rows = [{"subject": r.subject, "session": r.label, **r.columns, "header_duration_s": r.duration} for r in raws]
    sessions = pd.DataFrame(rows).dropna(how="all", axis=1)
    if file.suffix.lower() not in (*WORKBOOKS, ".nwb") and is_medpc(head_of(content := read_utf8(file))):
        tables, suggestions = _inspect_medpc(blocks(rig_text(content), str(file)))
        return Inspection({"Sessions": sessions, **tables}, suggestions)
    return _inspect_events(raws, sessions)


def _inspect_events(raws: Sequence[Raw], sessions: pd.DataFrame) -> Inspection:
    events: list[Events] = [raw.decode() for raw in raws]
    sessions["events"] = [len(one.times) for one in events]
    sessions["last_s"] = [one.times.max(initial=0) for one in events]
    codes, flags = pd.DataFrame(), []
    if coded := [(one.times, one.codes) for one in events if one.codes is not None]:
        codes = _code_table(*map(np.concatenate, zip(*coded, strict=True)))
    if len(codes) > 1:
        flags.append("--response CODE")
    if any(one.length is None for one in events):
        flags.append("--session-length SECONDS")
    return Inspection({"Sessions": sessions, "Codes": codes}, [" ".join(flags) or "none are needed"])


def _code_table(times: Floats, codes: np.ndarray) -> pd.DataFrame:
    return pd.Series(times).groupby(codes).agg(count="size", first="min", last="max").rename_axis("code").reset_index()


def _inspect_medpc(sessions: Sequence[Block]) -> tuple[dict[str, pd.DataFrame], list[str]]:
    arrays = [{letter: unpadded(block.array(letter)) for letter in block.arrays} for block in sessions]
    tables, suggestions = {"Variables and arrays, without zero padding": _array_table(arrays)}, []
    richest = max(range(len(sessions)), key=lambda index: sum(map(len, arrays[index].values())))
    own, duration = arrays[richest], sessions[richest].duration
    for guess in sorted(_guesses(own), key=lambda guess: (guess.codes is None, -len(guess.times)))[:4]:
        span = guess.times.max() - (guess.times.min() if "ticks" in guess.flags else 0)
        unit = max(fitting_units(span, duration), default=1.0)
        least, most = max(span, 0.5 * duration / unit), (duration + 2) / unit
        lengths = [letter for letter, values in own.items() if len(values) == 1 and least <= values[0] <= most]
        flags = guess.flags + " --response CODE" * (guess.codes is not None) + f" --unit {unit:g}" * (unit != 1)
        suggestions.append(f"{flags} --session-length {lengths[0] if len(lengths) == 1 else 'SECONDS'}")
        if guess.codes is not None and len(tables) == 1:
            tables[f"Codes of session {richest + 1} under {guess.flags}"] = _code_table(guess.times * unit, guess.codes)
    return tables, suggestions or ["No array rises like time stamps. For one of IRTs: --times LETTER --relative"]


def _array_table(sessions: Sequence[dict[str, Floats]]) -> pd.DataFrame:
    rows = [(letter, len(v), v.min(), v.max()) for arrays in sessions for letter, v in arrays.items() if len(v)]
    by_letter = pd.DataFrame(rows, columns=["letter", "values", "lowest", "highest"]).groupby("letter", as_index=False)
    return by_letter.agg(
        sessions=("values", "size"),
        fewest_values=("values", "min"),
        most_values=("values", "max"),
        lowest=("lowest", "min"),
        highest=("highest", "max"),
    )


def _guesses(arrays: dict[str, Floats]) -> Iterator[_Guess]:
    def few(codes: Floats) -> bool:
        return 1 < len(np.unique(codes)) <= min(_MOST_CODES, len(codes) / 4)

    def rises(times: Floats) -> bool:
        return bool(np.all(np.diff(times) >= 0)) and len(np.unique(times)) > max(2, len(times) / 10)

    for letter, values in arrays.items():
        partners = [
            k
            for k, codes in arrays.items()
            if k != letter and len(codes) == len(values) and few(codes) and not (codes % 1).any()
        ]
        if partners and rises(values):
            yield _Guess(f"--times {letter} --codes {partners[0]}", values, arrays[partners[0]])
            continue
        packed = []
        for packing, base in [("time.code", 1), *product(("ticks+code", "code+time"), (10**4, 10**5, 10**6, 10**3))]:
            times, codes = unpack(values, packing, base)
            if rises(times) and few(codes):
                flags = f"--times {letter} --packing {packing}" + f" --base {base}" * (base > 1)
                packed.append((len(np.unique(codes)), _Guess(flags, times, codes)))
        if packed:
            yield min(packed, key=lambda pair: pair[0])[1]
        elif rises(values):
            yield _Guess(f"--times {letter}", values, None)
