"""``dberm fit``, ``select``, ``report`` and ``compare``."""

import tomllib
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import dberm_pymc as dberm
from dberm_pymc.cli import flags, folder
from dberm_pymc.cli.terminal import announce_compiling, say, show, show_data, show_fit
from dberm_pymc.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from dberm_pymc.bayes.result import Fit
    from dberm_pymc.data import Data
    from dberm_pymc.ml.selection import Selection

NOT_CONVERGED = 3


@flags.with_reading_flags
def fit(
    sources: flags.Sources,
    out: flags.Out,
    *,
    variant: Annotated[
        str | None, typer.Option(metavar="V", help="Such as c=0, or berm.", show_default="AICc chooses")
    ] = None,
    seed: flags.Seed = None,
    resolution: flags.Resolution = None,
    reference: flags.Reference = None,
    formula: flags.Formulas = None,
    contrasts: flags.Contrasts = None,
    priors: Annotated[
        str, typer.Option(metavar="flat|weak|FILE", help="A file is an earlier fit.nc, or TOML.")
    ] = "flat",
    sensitivity: flags.Sensitivity = False,
    sampler: Annotated[str, typer.Option(metavar="sweep|nutpie", help="nutpie is a slow cross-check.")] = "sweep",
    max_sweeps: Annotated[int, typer.Option(min=1, help="Where to give up on convergence.")] = 50_000,
    reading: dict[str, Any],
) -> None:
    """The whole analysis: selection, the hierarchical fit, checks, tables and a report."""
    data = _read(sources, reading, out, Path(priors))
    options = {
        "resolution": resolution,
        "reference": reference,
        "formula": flags.parse_formulas(formula),
        "priors": _priors(priors),
    }
    chosen = variant or _select(data, None, resolution)
    result = dberm.fit(
        data, chosen, seed=seed, contrasts=contrasts or (), sampler=sampler, max_sweeps=max_sweeps, **options
    )
    result = replace(result, record=replace(result.record, options={**result.record.options, "priors": priors}))
    tables = {name: getattr(result, name)() for name in ("groups", "effects", "subjects", "two_stage", "bouts")}
    tables |= {"diagnostics": result.diagnostics} | _ml_tables(data, result.selection, result.ml_fits)
    folder.set_aside(out)
    result.save(out / "fit.nc")
    folder.write(out, tables)
    show_fit(result, tables["groups"], tables["effects"])
    _report(result, out, sensitivity)


@flags.with_reading_flags
def select(
    sources: flags.Sources,
    out: flags.Out,
    *,
    variant: Annotated[list[str] | None, typer.Option(metavar="V", help="Rank these instead. Repeatable.")] = None,
    resolution: flags.Resolution = None,
    reference: flags.Reference = None,
    formula: flags.Formulas = None,
    contrasts: flags.Contrasts = None,
    intervals: Annotated[
        bool, typer.Option("--intervals", help="Write profile-likelihood intervals to subjects.csv.")
    ] = False,
    reading: dict[str, Any],
) -> None:
    """Maximum likelihood and AICc alone: the paper's two phases, unless variants are named."""
    data = _read(sources, reading, out)
    selection = _select(data, variant, resolution)
    best = selection.fits[selection.best]
    tables = _ml_tables(data, selection, dict(selection.fits)) | ({"subjects": best.intervals()} if intervals else {})
    folder.set_aside(out)
    folder.write(out, tables)
    two_stage = best.two_stage(formula=flags.parse_formulas(formula), reference=reference, contrasts=contrasts or ())
    folder.write(out, {"two_stage": two_stage})
    say(f"The tables are in {out}.")


def report(
    saved: Annotated[Path, typer.Argument(metavar="FIT.nc", show_default=False)],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write.", show_default="beside the fit")
    ] = None,
    sensitivity: flags.Sensitivity = False,
) -> None:
    """Rebuild the report and its figures from a saved fit."""
    result = dberm.load(saved)
    folder.claim(out or saved.parent)
    _report(result, out or saved.parent, sensitivity)


def compare(
    saved: Annotated[list[Path], typer.Argument(metavar="FIT.nc...", show_default=False)],
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the table as CSV.")] = None,
) -> None:
    """Leave-one-out cross-validation beside AICc, for fits of the same data."""
    from dberm_pymc.files import write_csv

    table = dberm.compare({str(path): dberm.load(path) for path in saved})
    show(table.round(1))
    say(
        "A higher elpd and a lower AICc are better. "
        "An elpd_diff within about two diff_se of 0 is not a clear difference."
    )
    if out:
        write_csv(table, out)


def _read(sources: list[Path], reading: dict[str, Any], out: Path, *others: Path) -> "Data":
    data = dberm.read(sources, **reading)
    folder.claim(out, [*sources, *reading.values(), *others])
    show_data(data)
    announce_compiling()
    return data


def _priors(text: str) -> Any:
    if text in ("flat", "weak"):
        return text
    if not text.lower().endswith(".toml"):
        return dberm.load(text)
    try:
        given = tomllib.loads(Path(text).read_text(encoding="utf-8-sig"))
        return {name: dberm.Prior(**value) if isinstance(value, dict) else value for name, value in given.items()}
    except (ValueError, TypeError) as error:
        raise InputError(f"{text} does not describe priors: {error}") from None


def _select(data: "Data", variants: list[str] | None, resolution: float | None) -> "Selection":
    from dberm_pymc.reporting import tables

    selection = dberm.select(data, variants, resolution=resolution)
    show(tables.selection(selection), "Which parameters are needed")
    say(selection.summary + "\n")
    return selection


def _ml_tables(data: "Data", selection: "Selection | None", fits: dict[str, Any]) -> dict[str, "pd.DataFrame"]:
    import pandas as pd

    ordered = sorted(fits.values(), key=lambda ml: selection is not None and ml.variant.name != selection.best)
    tables = {"sessions": data.summary(), "ml": pd.concat([ml.table for ml in ordered])}
    return tables | ({"selection": selection.table} if selection else {})


def _report(result: "Fit", out: Path, sensitivity: bool) -> None:
    checks = dberm.check(result, seed=result.record.seed)
    say(checks.headline, "" if checks.passed else "yellow")
    moved = dberm.sensitivity(result) if sensitivity else None
    folder.write(out, {"checks": checks.table} | ({} if moved is None else {"sensitivity": moved}))
    say("Drawing the figures.")
    path = dberm.report(result, out / "report.html", figures=out / "figures", checks=checks, sensitivity=moved)
    say(f"The report is {path}.", "bold")
    if not result.converged:
        say(result.failure, "bold red")
        raise typer.Exit(NOT_CONVERGED)
