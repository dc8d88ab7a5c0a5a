"""The flags that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from dberm_pymc.errors import InputError

Sources = Annotated[
    list[Path], typer.Argument(metavar="DATA...", help="Files or folders of responses.", show_default=False)
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.", show_default=False)]
Seed = Annotated[int | None, typer.Option(min=0, help="Fixes the result.")]
Resolution = Annotated[
    float | None,
    typer.Option(min=0, help="The clock's tick in seconds; 0 for the paper's equations.", show_default="from the data"),
]
Formulas = Annotated[
    list[str] | None,
    typer.Option(
        metavar="F", help="Such as 'group * sex'. Repeat as 'b0 ~ dose' for one parameter.", show_default="group"
    ),
]
Reference = Annotated[
    str | None, typer.Option(metavar="GROUP", help="Divide the others by this.", show_default="the first")
]
Contrasts = Annotated[
    list[str] | None, typer.Option("--contrasts", "--contrast", metavar="'A / B'", help="A further ratio. Repeatable.")
]
Sensitivity = Annotated[
    bool, typer.Option("--sensitivity", help="Refit under other priors and variants, and without single animals.")
]

# name: type, what stands for its value, and help
_READING: dict[str, tuple[Any, str, str]] = {
    "subjects": (Path, "TABLE", "A table of subject, group and other columns."),
    "session_length": (str, "SECONDS|VARIABLE|last", "Seconds, or the variable or column that holds them."),
    "length_unit": (float, "SECONDS", "Seconds in one unit of that variable or column."),
    "where": (list[str], "COLUMN=A,B", "Keep these sessions or rows; COLUMN!=A drops them. Repeatable."),
    "origin": (str, "first|SECONDS|COLUMN", "Time zero, if it is not the stamp 0."),
    "times": (str, "ARRAY", "The array or column (name or number) of time stamps."),
    "codes": (str, "ARRAY", "The array or column of event codes."),
    "response": (list[str], "CODE", "The response's code. Repeatable; NAME=CODE keeps responses apart."),
    "unit": (float, "SECONDS", "Seconds in one tick of the times."),
    "trust_unit": (bool, "", "Skip the checks of the unit, length and origin."),
    "relative": (bool, "", "Values are times since the previous event."),
    "packing": (str, "KIND", "time.code, code+time or ticks+code."),
    "base": (int, "N", "The multiplier in a packing, if not 10000."),
    "start_code": (str, "CODE", "The code that starts the session."),
    "end_code": (str, "CODE", "The code that ends it."),
    "reinforcer": (list[str], "CODE", "The reinforcer's code, or its array. Repeatable."),
    "reinforcers": (Path, "TABLE", "A table of reinforcer times."),
    "subject_column": (str, "NAME", "The column of subjects."),
    "group_column": (str, "NAME", "The column of groups."),
    "session_column": (str, "NAME", "The column of sessions."),
    "sheet": (str, "NAME", "The workbook's sheet."),
    "window": (tuple[float, float], "START END", "Use only this part of each session, in seconds."),
    "debounce": (float, "SECONDS", "Drop responses this close to the one before."),
    "exclude": (list[str], "SUBJECT", "Leave out a subject, or SUBJECT@SESSION. Repeatable."),
}


def with_reading_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command every reading flag. It receives them together, as the mapping `reading`."""

    @wraps(command)
    def wrapper(**given: Any) -> None:
        command(reading={name: given.pop(name) for name in _READING}, **given)

    own = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != "reading"]
    for name, (kind, metavar, text) in _READING.items():
        option = typer.Option(
            "--" + name.replace("_", "-"), metavar=metavar or None, help=text, rich_help_panel="Reading"
        )
        annotation = Annotated[kind if kind is bool else kind | None, option]  # type: ignore[valid-type]
        own.append(
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=False if kind is bool else None, annotation=annotation
            )
        )
    wrapper.__signature__ = inspect.Signature(own)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in own}
    return wrapper


def parse_formulas(texts: list[str] | None) -> str | dict[str, str] | None:
    """``b0 ~ dose`` is for one parameter; a bare right-hand side is for all the others."""
    formulas: dict[str, str] = {}
    for text in texts or []:
        left, _, right = text.rpartition("~")
        name = left.strip() or "default"
        if name in formulas:
            raise InputError(
                f"--formula gives both '{formulas[name]}' and '{right.strip()}' for the same parameters. "
                "Join the terms in one formula, or name each one's parameter, as in 'b0 ~ dose'."
            )
        formulas[name] = right.strip()
    return formulas["default"] if list(formulas) == ["default"] else formulas or None


def input_files(sources: list[Path], reading: dict[str, Any]) -> list[object]:
    """Every file that reading opens, whether or not its sessions are kept."""
    from dberm_pymc.readers.folders import find_files, flattened
    from dberm_pymc.readers.options import Options

    options = Options.of(reading)
    return [*find_files(flattened(sources), options).sources, options.subjects, options.reinforcers]
