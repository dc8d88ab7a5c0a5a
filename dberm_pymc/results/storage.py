"""``fit.nc``: ArviZ's groups, the response times, and one JSON document for the rest. See docs/results.md."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, fields
from typing import Any, NamedTuple

import h5py
import numpy as np
import pandas as pd
import xarray as xr

from dberm_pymc.arguments import as_path
from dberm_pymc.data import Data, Session
from dberm_pymc.design import Design
from dberm_pymc.design.layout import RandomTerm
from dberm_pymc.errors import InputError
from dberm_pymc.files import PathLike, atomic
from dberm_pymc.hierarchy.priors import Hyperprior
from dberm_pymc.hierarchy.problem import Problem
from dberm_pymc.hierarchy.variables import dimensions, with_ratios
from dberm_pymc.likelihood.intervals import Intervals
from dberm_pymc.ml.fitting import MLFit
from dberm_pymc.ml.selection import Selection
from dberm_pymc.parameters import NAMES, OFF
from dberm_pymc.results.migration import from_format_1
from dberm_pymc.results.record import Record
from dberm_pymc.variants import Variant, parse_variant

FORMAT_VERSION = 3
# From format 2 on, this and the SHA-256 of all before it end the file. HDF5 ignores what follows its own end.
_SEAL = b"\ndberm sha256 "
_ARRAYS = ("times", "reinforcers")
_COMPRESSED = {"zlib": True, "complevel": 1, "shuffle": True}


class Contents(NamedTuple):
    """The parts of a fit, in the order of `Fit`'s fields."""

    problem: Problem
    idata: xr.DataTree
    diagnostics: pd.DataFrame
    record: Record
    selection: Selection | None
    ml_fits: dict[str, MLFit]


def save(contents: Contents, path: PathLike) -> None:
    """Write a fit atomically."""
    tree, sessions = contents.idata.copy(), contents.problem.everyone.sessions
    stamps = {name: (f"{name}_index", np.concatenate([getattr(s, name) for s in sessions])) for name in _ARRAYS}
    tree["responses"] = xr.Dataset(stamps)
    tree["posterior"] = posterior = _packed(tree["posterior"].to_dataset(), contents.problem.variant.free)
    tree.attrs = {"dberm_format": FORMAT_VERSION, "dberm": json.dumps(_document(contents))}
    # HDF5 reports a full disk from destructors and may crash, so the file is built in memory.
    encoding = {str(name): _COMPRESSED for name in posterior.data_vars}
    image = tree.to_netcdf(engine="h5netcdf", encoding={"/posterior": encoding})
    with atomic(path) as temporary:
        temporary.write_bytes(bytes(image) + _seal(image))


def _packed(posterior: xr.Dataset, names: Sequence[str]) -> xr.Dataset:
    """Keep individual values in single precision and without their logarithms, where that loses nothing."""
    for name in names:
        short = posterior[name].astype(np.float32)
        both = posterior[[name, f"log_{name}"]]
        if _unpacked(both.drop_vars(f"log_{name}").assign({name: short}), [name]).equals(both):
            posterior = posterior.drop_vars(f"log_{name}").assign({name: short})
    return posterior


def _unpacked(posterior: xr.Dataset, names: Sequence[str]) -> xr.Dataset:
    for name in names:
        if f"log_{name}" not in posterior:
            logs = np.log(posterior[name].astype(float))
            posterior = posterior.assign({name: np.exp(logs), f"log_{name}": logs})
    return posterior


def _seal(image: bytes | memoryview) -> bytes:
    return _SEAL + hashlib.sha256(image).hexdigest().encode()


def _document(contents: Contents) -> dict[str, Any]:
    problem, selection = contents.problem, contents.selection
    return {
        "sessions": [
            {f.name: len(getattr(s, f.name)) if f.name in _ARRAYS else getattr(s, f.name) for f in fields(s)}
            for s in problem.everyone.sessions
        ],
        "earlier_sessions": len(problem.earlier),
        "reading": problem.data.reading,
        "notes": problem.data.notes,
        "parameters": NAMES,
        "variant": problem.variant.name,
        "strays": problem.variant.allows_strays,
        "resolution": problem.resolution,
        "design": asdict(problem.design),
        "contrasts": problem.named,
        "priors": {name: asdict(prior) for name, prior in problem.priors.items()},
        "record": asdict(contents.record),
        "diagnostics": contents.diagnostics.to_dict("list"),
        "selection": selection and {"table": selection.table.to_dict("list"), "best": selection.best},
        "ml": {
            name: {
                "values": ml.thetas.tolist(),
                "log_likelihoods": ml.log_likelihoods.tolist(),
                "strays": ml.variant.allows_strays,
            }
            for name, ml in contents.ml_fits.items()
        },
    }


def load(path: PathLike) -> Contents:
    """Read a fit."""
    file = as_path(path)
    if not file.is_file():
        raise InputError(f"{path}: there is no such file.")
    content = file.read_bytes()
    size = len(_seal(b""))
    sealed = content[-size:].startswith(_SEAL)
    damaged = InputError(f"{path} is not a fit that dberm saved, or it is damaged.")
    if sealed and content[-size:] != _seal(content[:-size]):
        raise damaged
    try:
        # h5netcdf prints a traceback of its own on a damaged header, so h5py reads that first.
        with h5py.File(file) as opened:
            found = np.asarray(dict(opened.attrs)["dberm_format"]).item()
        if found <= FORMAT_VERSION:
            if not sealed and found > 1:
                raise damaged
            with xr.open_datatree(file, engine="h5netcdf") as opened:
                tree = opened.load()
            document = json.loads(tree.attrs["dberm"])
            contents = _contents(tree, from_format_1(document) if found == 1 else document)
            if sealed or _consistent(contents):
                return contents
            raise damaged
    except (OSError, KeyError, ValueError, TypeError, RuntimeError):
        raise damaged from None
    raise InputError(f"{path} has format {found}, from a later release. Upgrade dberm_pymc to open it.")


def _consistent(contents: Contents) -> bool:
    """Format 1 has no checksum. But no sampled value is ever exactly 0, and the intervals are stored twice."""
    problem, posterior = contents.problem, contents.idata["posterior"]
    sampled = all(posterior[name].all() for name in dimensions(problem))
    durations = np.concatenate([spans.duration for spans in problem.intervals])
    return sampled and np.array_equal(contents.idata["observed_data"]["irt"], durations)


def _contents(tree: xr.DataTree, document: dict[str, Any]) -> Contents:
    described = document["sessions"]
    arrays = {
        name: np.split(tree["responses"][name].to_numpy(), np.cumsum([s[name] for s in described])) for name in _ARRAYS
    }
    sessions = tuple(Session(**s | {name: arrays[name][i] for name in _ARRAYS}) for i, s in enumerate(described))
    own = len(sessions) - document["earlier_sessions"]
    data, resolution = Data(sessions[:own], document["reading"], tuple(document["notes"])), document["resolution"]
    problem = Problem(
        data,
        _variant(document["variant"], document["strays"], resolution),
        resolution,
        _design(document["design"]),
        {name: Hyperprior(**prior) for name, prior in document["priors"].items()},
        [Intervals.of(session) for session in sessions if len(session.times)],
        tuple(document["contrasts"]),
        sessions[own:],
    )
    ml = {}
    for name, saved in document["ml"].items():
        thetas = pd.DataFrame(saved["values"], columns=document["parameters"]).reindex(columns=NAMES, fill_value=OFF)
        variant = _variant(name, saved["strays"], resolution)
        ml[name] = MLFit(data, variant, resolution, np.array(thetas, order="C"), np.array(saved["log_likelihoods"]))
    chosen = document["selection"]
    selection = chosen and Selection(pd.DataFrame(chosen["table"]), chosen["best"], dict(ml))
    tree["posterior"] = _unpacked(tree["posterior"].to_dataset(), problem.variant.free)
    idata = with_ratios(problem, tree.drop_nodes("responses"))
    idata.attrs = {}
    return Contents(problem, idata, pd.DataFrame(document["diagnostics"]), Record(**document["record"]), selection, ml)


def _variant(name: str, strays: bool, resolution: float) -> Variant:
    variant = parse_variant(name)
    return variant.on_clock(resolution) if strays else variant.without_strays()


def _design(saved: dict[str, Any]) -> Design:
    terms = {name: RandomTerm(**term) for name, term in saved["random_effects"].items()}
    fields = {key: value for key, value in saved.items() if key != "random_effects"}
    return Design(**fields, random_effects=terms)
