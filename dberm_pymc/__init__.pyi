from . import plots as plots
from . import probability as probability
from .checks.checking import check as check
from .data import Data as Data
from .errors import InputError as InputError
from .hierarchy.priors import Prior as Prior
from .inference.fitting import build_model as build_model
from .inference.fitting import fit as fit
from .inference.sensitivity import sensitivity as sensitivity
from .likelihood.density import log_density as log_density
from .ml.fitting import fit_ml as fit_ml
from .ml.selection import select as select
from .model.distribution import DBERM as DBERM
from .readers.inspection import inspect as inspect
from .readers.reading import read as read
from .reporting.headline import headline as headline
from .reporting.page import report as report
from .results.comparison import compare as compare
from .results.fit import Fit as Fit
from .results.fit import load as load
from .sampler.step import SweepStep as SweepStep
from .simulation import simulate as simulate
from .simulation import true_values as true_values
from .studies.power import power as power

__version__: str
