"""Write a cohort, {subject: times in hundredths of a second}, in each layout that labs use."""

import json
from string import ascii_uppercase

import numpy as np
import pandas as pd

LENGTH = 600


def labelled(subject, arrays, box=1, date="03/27/24", start="23:55:00", end="00:05:30", variables=None):
    lines = [f"Start Date: {date}", f"End Date: {date}", f"Subject: {subject}", "Experiment: 0", "Group: 0"]
    lines += [f"Box: {box}", f"Start Time: {start}", f"End Time: {end}", "MSN: extinction", "\\ a comment"]
    lines += [f"{letter}: {value:12.3f}" for letter, value in (variables or {}).items()]
    for letter, values in arrays.items():
        lines.append(f"{letter}:")
        lines += [f"{i:6}: " + " ".join(f"{v:12.3f}" for v in values[i : i + 5]) for i in range(0, len(values), 5)]
    return "\r\n".join(lines) + "\r\n\r\n"


def _medpc(path, cohort, arrays_of, unit=1.0, **options):
    blocks = [
        labelled(name, arrays_of(t), box, variables={"H": LENGTH / unit})
        for box, (name, t) in enumerate(cohort.items())
    ]
    path.write_bytes(("File: C:\\MED-PC\\data\r\n\n\r\r\n" + "".join(blocks)).encode())
    return {"session_length": "H", "unit": unit} | options


def _with_others(times):
    """Responses (1) among a start (7), a light (2) and an end (8)."""
    stamps, codes = np.r_[0, times, 30_000, 100 * LENGTH], np.r_[7, np.ones(len(times)), 2, 8]
    order = np.argsort(stamps, kind="stable")
    return stamps[order], codes[order]


def array_per_event(path, cohort):
    return _medpc(path, cohort, lambda t: {"Y": np.r_[t / 100, np.zeros(7)]}, times="Y")


def end_marker(path, cohort):
    return _medpc(
        path, cohort, lambda t: {"Y": np.r_[np.diff(t, prepend=0) / 100, -987.987, 5]}, times="Y", relative=True
    )


def parallel(path, cohort):
    def arrays(times):
        stamps, codes = _with_others(times)
        return {"E": np.r_[codes, 0, 0], "T": stamps / 100}

    return _medpc(path, cohort, arrays, times="T", codes="E", response=1)


def time_dot_code(path, cohort):
    def arrays(times):
        stamps, codes = _with_others(times)
        return {"C": np.diff(stamps, prepend=0) + np.where(codes == 1, 0.1, 0.01)}

    return _medpc(path, cohort, arrays, 0.01, times="C", packing="time.code", response=".100", relative=True)


def code_plus_time(path, cohort):
    def arrays(times):
        stamps, codes = _with_others(times)
        return {"B": np.r_[codes * 10_000 + stamps / 100, 0, 0, 0]}

    return _medpc(path, cohort, arrays, times="B", packing="code+time", response=1)


def ticks_plus_code(path, cohort):
    def arrays(times):
        stamps, codes = _with_others(times)
        return {"W": (5 * stamps + 45_660) * 1000 + codes}

    flags = {"packing": "ticks+code", "base": 1000, "start_code": 7, "end_code": 8, "session_length": None}
    return _medpc(path, cohort, arrays, 0.002, times="W", response=1, **flags)


def stripped(path, cohort):
    lines = []
    for subject, times in cohort.items():
        arrays = [[-3, *(times / 100)] if letter == "E" else [0] for letter in ascii_uppercase]
        lines += [4, 17, 17, 4, 17, 17, subject, "licks", 0, 1, 7, 48, "09", 7, 58, 54, 22, 4, ".3", *map(len, arrays)]
        lines += [value for array in arrays for value in array]
    path.write_text("".join(f"{line}\n" for line in lines))
    return {"times": "E", "session_length": LENGTH}


def tidy_frame(cohort):
    rows = [(name, t / 100, LENGTH) for name, times in cohort.items() for t in (times if len(times) else [np.nan])]
    return pd.DataFrame(rows, columns=["subject", "time_s", "session_length_s"])


def tidy(path, cohort):
    tidy_frame(cohort).to_csv(path, index=False)
    return {}


def european(path, cohort):
    table = tidy_frame(cohort).set_axis(["Rat ID", "Time (ms)", "Session length (min)"], axis=1) * [1, 1000, 1]
    table["Session length (min)"] = LENGTH / 60
    path.write_text("Löschung, Tag 1\n\n" + table.to_csv(index=False, sep=";", decimal=","), encoding="utf-16")
    return {}


def clock_times(path, cohort):
    table = tidy_frame(cohort).assign(start="23:55:00")
    table["time_s"] = (
        (pd.Timestamp("2024-01-01 23:55") + pd.to_timedelta(table["time_s"].round(2), "s"))
        .dt.round("ms")
        .dt.strftime("%H:%M:%S.%f")
    )
    table.rename(columns={"time_s": "time"}).to_csv(path, index=False)
    return {}


def wide(path, cohort):
    pd.DataFrame({name: pd.Series(times / 100) for name, times in cohort.items()}).to_csv(path, index=False)
    return {"session_length": LENGTH}


def workbook(path, cohort):
    count = max(map(len, cohort.values())) + 2
    rows = [["Box", *range(len(cohort))], ["Subject", *cohort], ["Session length", *[LENGTH] * len(cohort)]]
    rows += [[f"Active {i + 1}", *(t[i] / 100 if i < len(t) else 0 for t in cohort.values())] for i in range(count)]
    pd.DataFrame([*rows, ["Inactive 1", *[3] * len(cohort)]]).to_excel(path, header=False, index=False)
    return {"response": "active"}


def pycontrol_tsv(path, cohort):
    path.mkdir()
    for number, (subject, times) in enumerate(cohort.items()):
        rows = ["time\ttype\tsubtype\tcontent", f"0.000\tinfo\tsubject_id\t{subject}"]
        rows += ["0.000\tinfo\tstart_time\t2024-01-02T10:00:00.500", "0.000\tstate\t\twait", "0.000\tprint\ttask\tgo"]
        rows += [f"{t / 100:.3f}\tevent\tinput\tpress" for t in times]
        (path / f"{number}.tsv").write_text("\n".join([*rows, f"{LENGTH}.000\tinfo\tend_time\t2024-01-02T10:10:00\n"]))
    return {"response": "press"}


def pycontrol_txt(path, cohort):
    path.mkdir()
    for number, (subject, times) in enumerate(cohort.items()):
        rows = ["I Task name : lever", f"I Subject ID : {subject}", "I Start date : 2018/01/30 21:49:42", ""]
        rows += [f"S {json.dumps({'wait': 1})}", f"E {json.dumps({'press': 2})}", "D 0 1", "P 0 go"]
        (path / f"{number}.txt").write_text("\n".join([*rows, *(f"D {10 * t} 2" for t in times), ""]))
    return {"response": "press", "session_length": LENGTH}


LAYOUTS = [array_per_event, end_marker, parallel, time_dot_code, code_plus_time, ticks_plus_code, stripped]
LAYOUTS += [tidy, european, clock_times, wide, workbook, pycontrol_tsv, pycontrol_txt]


def write(layout, folder, cohort):
    path = folder / ("data.xlsx" if layout is workbook else "data")
    return path, layout(path, {name: np.array(times, dtype=int) for name, times in cohort.items()})
