"""Bout analysis of operant responding in extinction: DBERM (Cheung, Neisewander & Sanabria, 2012).

Names are imported when first used, so that the command line and the readers start without the numerical stack.
``__init__.pyi`` lists them, for this module as for editors and type checkers.
"""

import lazy_loader

__version__ = "0.5.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
