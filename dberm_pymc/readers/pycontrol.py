"""pyControl's logs: ``.tsv`` from version 2.0 on, in seconds, and the earlier ``.txt``, in milliseconds."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from dberm_pymc.errors import InputError
from dberm_pymc.readers.events import Events, Raw, header_fields, stamp_label

_TSV_HEADER = "time\ttype\tsubtype\tcontent"
# The tables of states and events are JSON, or before version 1.5 Python literals.
_NAMED_NUMBER = re.compile(r"""['"]([^'"]+)['"]\s*:\s*(\d+)""")
_LOCAL_STAMP = re.compile(r"\d{4}-\d\d-\d\d-\d{6}")


def is_pycontrol(head: str) -> bool:
    """Whether a file's first lines are pyControl's."""
    return head.lstrip().startswith(_TSV_HEADER) or bool(re.match(r"\s*(I .*\n)*?I Subject ID\s*:", head))


def read_pycontrol(text: str, source: str) -> Iterator[Raw]:
    """The file's one session. Its events and state entries are the codes; only ``.tsv`` records the session's end."""
    parse = _tsv_line if text.lstrip().startswith(_TSV_HEADER) else partial(_txt_line, names={})
    info: dict[str, tuple[float, str]] = {}
    rows = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if event := parse(line, info):
                rows.append((*event, number))
        except (ValueError, KeyError, AttributeError):
            raise InputError(f"{source}, line {number}: '{line[:60]}' is not a line of a pyControl log.") from None
    try:
        subject = info["subject_id"][1]
        began = datetime.fromisoformat((info.get("start_time") or info["start_date"])[1].replace("/", "-"))
    except (KeyError, ValueError):
        raise InputError(
            f"{source}: the subject or the start is missing or unreadable, so the log is damaged."
        ) from None
    times, names, lines = zip(*rows, strict=True) if rows else ((), (), ())
    end = info["end_time"][0] if "end_time" in info else None
    codes, places = pd.Categorical(names), np.array(lines)
    events = partial(Events, np.array(times, float), codes, places=places, place_name="line", end=end)
    began = began.replace(tzinfo=None)
    local = _local_start(began, source) if "start_time" in info else began
    fields = {"program": "task_name", "experiment": "experiment_name", "box": "setup_id"}
    columns = header_fields(local, **{column: info[key][1] for column, key in fields.items() if key in info})
    if local is None:
        note = "pyControl's header is in UTC, and a renamed file has lost its local date, so it gets no date or day."
        yield Raw(subject, f"{stamp_label(began)} UTC", source, events, columns, "pyControl", began, notes=[note])
    else:
        yield Raw(subject, stamp_label(local), source, events, columns, "pyControl", local)


def _local_start(utc: datetime, source: str) -> datetime | None:
    """The start by the lab's clock. From version 2.0 on the header is in UTC, and only the file's name is local."""
    stamp = _LOCAL_STAMP.search(Path(source).name)
    try:
        local = datetime.strptime(stamp[0] if stamp else "", "%Y-%m-%d-%H%M%S")
    except ValueError:
        return None
    return local if abs(local - utc) < timedelta(hours=15) else None


def _tsv_line(line: str, info: dict[str, tuple[float, str]]) -> tuple[float, str] | None:
    cells = line.split("\t", 3)
    if len(cells) < 2 or cells[1] in ("type", "print", "variable", "warning", "error"):
        return None
    time, kind, subtype, content = cells
    if kind == "info":
        info[subtype] = float(time), content.strip()
        return None
    if kind not in ("event", "state"):
        raise ValueError(kind)
    return float(time), content.strip()


def _txt_line(line: str, info: dict[str, tuple[float, str]], names: dict[int, str]) -> tuple[float, str] | None:
    kind, _, rest = line.partition(" ")
    if kind == "I":
        key, value = rest.split(":", 1)
        info[key.strip().lower().replace(" ", "_")] = 0.0, value.strip()
    elif kind in ("S", "E"):
        names.update({int(number): name for name, number in _NAMED_NUMBER.findall(rest)})
    elif kind == "D":
        time, number = rest.split()
        return int(time) / 1000, names[int(number)]
    return None
