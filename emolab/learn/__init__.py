"""scikit-learn estimators that know nothing of audio."""

import lazy_loader

# Lazy, so that a run pays only for the estimators it uses. `__init__.pyi` lists the names.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
