"""``dberm fit``, ``select``, ``report`` and ``compare``."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import dberm_pymc as dberm
from dberm_pymc.cli import flags
from dberm_pymc.cli.terminal import announce_compiling, say, show, show_data, show_fit

if TYPE_CHECKING:
    import pandas as pd

    from dberm_pymc.cli.output import Output
    from dberm_pymc.data import Data
    from dberm_pymc.ml.selection import Selection
    from dberm_pymc.results.fit import Fit

NOT_CONVERGED = 3

_REPORT = ("report.html", "checks.csv", "sensitivity.csv", "figures/*")
_FINDINGS = ("groups", "effects", "sources", "subjects", "two_stage", "bouts")
_TABLES = (*_FINDINGS, "selection", "ml", "diagnostics", "sessions")
_RESULTS = ("fit.nc", *(f"{name}.csv" for name in _TABLES), *_REPORT)


@flags.with_reading_flags
def fit(
    sources: flags.Sources,
    out: flags.Out,
    *,
    variant: Annotated[
        str | None,
        typer.Option(
            metavar="V",
            help="Such as c=0, berm, c=0,+tail, or paper for the paper's own procedure.",
            show_default="guided by AICc",
        ),
    ] = None,
    seed: flags.Seed = None,
    resolution: flags.Resolution = None,
    reference: flags.Reference = None,
    formula: flags.Formulas = None,
    contrasts: flags.Contrasts = None,
    priors: Annotated[
        str, typer.Option(metavar="flat|weak|FILE", help="A file is an earlier fit.nc, or TOML.")
    ] = "flat",
    level: Annotated[float, typer.Option(help="The probability of every interval.")] = 0.95,
    margin: Annotated[
        float | None,
        typer.Option(metavar="RATIO", help="Call effects within this factor of 1 equivalent, such as 1.25."),
    ] = None,
    sensitivity: flags.Sensitivity = False,
    sampler: Annotated[str, typer.Option(metavar="sweep|nutpie", help="nutpie is a slow cross-check.")] = "sweep",
    max_sweeps: Annotated[int, typer.Option(min=1, help="Where to give up on convergence.")] = 100_000,
    reading: dict[str, Any],
) -> None:
    """The whole analysis: selection, the hierarchical fit, checks, tables and a report."""
    from dberm_pymc.inference.fitting import check_options
    from dberm_pymc.ml.selection import MAINTAINED

    data = dberm.read(sources, **reading)
    options: dict[str, Any] = {
        "resolution": resolution,
        "reference": reference,
        "contrasts": contrasts or (),
        "priors": priors,
        "level": level,
        "margin": margin,
    }
    options |= {"formula": flags.parse_formulas(formula), "sampler": sampler}
    check_options(data, variant, **options)
    with _claim(out, _RESULTS, [*flags.input_files(sources, reading), Path(priors)]) as output:
        show_data(data, table=False)
        announce_compiling()
        chosen: str | Selection | None = variant
        if variant in (None, "paper"):
            chosen = dberm.select(data, variant, resolution=resolution)
            if chosen.maintained:
                say(f"{MAINTAINED} For those, give --variant full.")
            say(f"AICc selects {chosen.best}. Sampling {chosen.wide_enough}.")
        result = dberm.fit(data, chosen, seed=seed, max_sweeps=max_sweeps, **options)
        tables = {name: getattr(result, name)() for name in _FINDINGS}
        tables |= {"diagnostics": result.diagnostics} | _ml_tables(data, result.selection, result.ml_fits)
        tables |= {name: result.labelled(tables[name]) for name in ("sessions", "ml")}
        result.save(output.staging / "fit.nc")
        output.tables(tables)
        output.publish()
        show_fit(result)
        _report(result, output, sensitivity)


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
    from dberm_pymc.design import build_design
    from dberm_pymc.reporting import tables

    data = dberm.read(sources, **reading)
    design: dict[str, Any] = {"formula": flags.parse_formulas(formula), "reference": reference}
    build_design(data, None, **design)
    with _claim(out, _RESULTS, flags.input_files(sources, reading)) as output:
        show_data(data)
        announce_compiling()
        selection = dberm.select(data, variant, resolution=resolution)
        show(tables.selection(selection), "Which parameters are needed")
        say(selection.summary + "\n")
        best = selection.fits[selection.best]
        output.tables(_ml_tables(data, selection, dict(selection.fits)))
        output.tables({"two_stage": best.two_stage(**design, contrasts=contrasts or ())})
        if intervals:
            output.tables({"subjects": best.intervals()})
        output.publish()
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
    folder = out or saved.parent
    # Elsewhere than beside its fit, a report must not be left among another fit's tables.
    beside = (folder / saved.name).expanduser().resolve() == saved.expanduser().resolve()
    with _claim(folder, _REPORT if beside else _RESULTS, [saved]) as output:
        _report(result, output, sensitivity)


def compare(
    saved: Annotated[list[Path], typer.Argument(metavar="FIT.nc...", show_default=False)],
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the table as CSV.")] = None,
) -> None:
    """Leave-one-out cross-validation beside AICc, for fits of the same data."""
    from dberm_pymc.cli.output import named_files
    from dberm_pymc.files import write_csv

    if out is None:
        table = dberm.compare(saved)
    else:
        with named_files([out], saved) as output:
            table = dberm.compare(saved)
            write_csv(table, output.staging / out.name)
    show(table.round(1))
    say(
        "A higher elpd and a lower AICc are better. "
        "An elpd_diff within about two diff_se of 0 is not a clear difference."
    )


def _claim(out: Path, names: Sequence[str], inputs: Sequence[object]) -> "AbstractContextManager[Output]":
    from dberm_pymc.cli.output import results_folder

    return results_folder(out, names, inputs)


def _ml_tables(data: "Data", selection: "Selection | None", fits: dict[str, Any]) -> dict[str, "pd.DataFrame"]:
    import pandas as pd

    ordered = sorted(fits.values(), key=lambda ml: selection is not None and ml.variant.name != selection.best)
    tables = {"sessions": data.summary(), "ml": pd.concat([ml.table for ml in ordered])}
    return tables | ({"selection": selection.table} if selection else {})


def _report(result: "Fit", output: "Output", sensitivity: bool) -> None:
    from dberm_pymc.reporting import figures, page, prose

    with figures.drawing(result, output.staging / "figures") as finish_figures:
        checks = dberm.check(result, seed=result.record.seed)
        verdict = checks.verdict + (" The report says how." if checks.passed is False else "")
        say(verdict, "" if checks.passed else "yellow")
        output.tables({"checks": checks.table})
        moved = None
        if sensitivity:
            moved = dberm.sensitivity(result)
            output.tables({"sensitivity": moved})
            for sentence in prose.fragile(moved):
                say(sentence, "yellow")
        say("Drawing the figures.")
        page.write_page(output.staging / "report.html", page.render(result, checks, finish_figures(), moved))
    output.publish()
    say(f"The report is {output.folder / 'report.html'}.", "bold")
    if not result.converged:
        say(result.failure, "bold red")
        raise typer.Exit(NOT_CONVERGED)
