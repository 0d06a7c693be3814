"""Statistics on NumPy and pandas objects: the Python API for notebooks."""

import lazy_loader

# Commands that compute nothing must not pay for importing SciPy, scikit-learn and numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
