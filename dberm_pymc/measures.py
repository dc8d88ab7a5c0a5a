"""The one table of measures, and that of the sources of a decline or a difference.

The parameters of a decline trade off, and the curves that they draw are better determined than they are. A measure is
a summary of one session's curves, or of its plain count.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Measure:
    """One measure.

    Attributes
    ----------
    modelled
        Whether it comes from the model, and so from the chains and from the responders alone.
    share
        Whether it cannot exceed 1.
    """

    name: str
    meaning: str
    unit: str = ""
    modelled: bool = True
    share: bool = False


_TABLE = (
    Measure("responses", "count of responses", "responses", modelled=False),
    Measure("responders", "share that responded", modelled=False, share=True),
    Measure("mean_rate", "mean rate", "1/s"),
    Measure("persistence", "persistence", share=True),
    Measure("persistence_b", "persistence of bout initiation", share=True),
    Measure("persistence_w", "persistence of within-bout rate", share=True),
    Measure("persistence_L", "persistence of bout size", share=True),
    Measure("recovery", "recovery between sessions"),
)
MEASURES = {measure.name: measure for measure in _TABLE}

# The parts of the log rate at the start, and of the log persistence, each with what it stands for.
BASELINE_SOURCES = {
    "delta": "refractory period",
    "L0": "bout length at the start",
    "w0": "within-bout rate at the start",
    "b0": "bout initiation at the start",
}
DECLINE_SOURCES = {
    "decline_L": "shortening of bouts",
    "decline_w": "slowing within bouts",
    "decline_b": "fall in bout initiation",
}
SOURCES = BASELINE_SOURCES | DECLINE_SOURCES
