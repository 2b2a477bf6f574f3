"""Speech emotion recognition research.

>>> import emolab
>>> features = emolab.extract(emolab.load_corpus("demo"), "std.pitch", jobs=1)
>>> evaluation = emolab.evaluate(features, selector="none", classifier="svm", jobs=1)
>>> sorted(evaluation.scores)
['macro_f1', 'ua_precision', 'ua_recall', 'wa_precision', 'wa_recall', 'weighted_f1']
"""

import lazy_loader

__version__ = "0.3.0"

# Lazy, so that `--help` starts at once. `__init__.pyi` lists the names.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
