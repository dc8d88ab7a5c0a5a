"""Run replicates on any executor, keeping each as it finishes."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, as_completed
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from dberm_pymc.arguments import as_path, as_whole
from dberm_pymc.errors import InputError
from dberm_pymc.files import PathLike
from dberm_pymc.progress import progress_bar
from dberm_pymc.threads import local_processes, one_core

type Setting = Mapping[str, Any]
type Task = Callable[[Setting, np.random.Generator], dict[str, Any]]


def run(
    task: Task,
    settings: Sequence[Setting],
    replicates: int,
    *,
    seed: int = 0,
    executor: Executor | None = None,
    store: PathLike | None = None,
    progress: bool = True,
) -> list[list[dict[str, Any]]]:
    """Call `task` `replicates` times for each setting, and return the results by setting.

    Settings and results must suit JSON. Each replicate's random numbers depend only on `seed`, the task, its
    setting and its number, so any executor gives the same results. One that raises gives ``{"error": message}``.

    Parameters
    ----------
    executor
        Where to run; local processes by default.
    store
        A file that gains a line for each finished replicate. Those already in it are not run again.
    """
    replicates, seed = as_whole(replicates, "replicates", least=1), as_whole(seed, "seed")
    store = None if store is None else as_path(store)
    keys = [[_key(task, setting, seed, number) for number in range(replicates)] for setting in settings]
    results = _stored(store)
    # Replicates of all settings alternate, so that an interrupted study is balanced.
    jobs = {row[number]: s for number in range(replicates) for row, s in zip(keys, settings, strict=True)}
    waiting = {key: setting for key, setting in jobs.items() if key not in results}
    with ExitStack() as stack:
        log = stack.enter_context(_opened(store)) if store else None
        pool = executor or (stack.enter_context(local_processes(len(waiting))) if waiting else Executor())
        futures = {pool.submit(_replicate, task, setting, key): key for key, setting in waiting.items()}
        stack.callback(lambda: [future.cancel() for future in futures if executor])
        bar = stack.enter_context(progress_bar("Simulating", "studies", len(futures), visible=progress))
        for future in as_completed(futures):
            bar.update()
            line = json.dumps([futures[future], future.result()])
            results[futures[future]] = json.loads(line)[1]
            if log:
                print(f"\n{line}", end="", file=log, flush=True)
    return [[results[key] for key in row] for row in keys]


def _key(task: Task, setting: Setting, seed: int, number: int) -> str:
    described = json.dumps([task.__name__, setting, seed, number], sort_keys=True)
    return hashlib.sha256(described.encode()).hexdigest()[:24]


def _replicate(task: Task, setting: Setting, key: str) -> dict[str, Any]:
    try:
        with one_core():
            return task(setting, np.random.default_rng(int(key, 16)))
    except Exception as error:  # One bad cohort must be counted, and must not end a study of hours.
        return {"error": f"{type(error).__name__}: {error}"}


def _stored(store: PathLike | None) -> dict[str, dict[str, Any]]:
    text = Path(store).read_text(errors="replace") if store and Path(store).exists() else ""
    if not '\n["'.startswith(text[:3]):
        raise InputError(f"{store} does not hold replicates, and is left as it is. Move it, or store them elsewhere.")
    results = {}
    for line in text.splitlines():
        try:
            key, result = json.loads(line)
        except ValueError:  # The line that was being written when the study was killed.
            continue
        results[key] = result
    return results


def _opened(store: PathLike) -> Any:
    Path(store).parent.mkdir(parents=True, exist_ok=True)
    return Path(store).open("a")


@contextmanager
def cluster(address: str | None) -> Iterator[Executor | None]:
    """An executor on the Dask scheduler at `address`; None, for local processes, without one."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError('A scheduler needs Dask. Install it with: pip install "dask[distributed]"') from None
    with Client(address, timeout="10s") as client:
        yield client.get_executor(pure=False)


def proportion(hits: int, trials: int) -> tuple[float, float]:
    """A rate and its Monte Carlo standard error, which by Agresti and Coull's rule is not 0 for a rate of 0 or 1."""
    adjusted = (hits + 2) / (trials + 4)
    return hits / trials if trials else np.nan, float(np.sqrt(adjusted * (1 - adjusted) / (trials + 4)))
