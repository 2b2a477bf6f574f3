"""Classifiers, regressors and preprocessing steps as scikit-learn estimators, without audio."""

import lazy_loader

# Lazy, so that a run imports only the estimators it uses. `__init__.pyi` lists the names.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
