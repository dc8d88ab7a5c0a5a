"""Progress, for someone who is watching."""

import sys

from tqdm import tqdm


def progress_bar(task: str, unit: str, total: int | None = None, *, visible: bool = True) -> tqdm:
    """A line that appears in a terminal or a notebook once the work has taken a second, and is cleared afterwards."""
    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    return tqdm(desc=task, unit=f" {unit}", total=total, disable=not (visible and watched), delay=1, leave=False)
