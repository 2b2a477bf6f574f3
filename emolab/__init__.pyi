from .api.evaluating import evaluate as evaluate
from .api.extracting import extract as extract
from .api.features import Features as Features
from .api.joining import cross_corpus as cross_corpus
from .api.joining import load_corpus as load_corpus
from .api.model import Model as Model
from .api.saving import load_model as load_model
from .api.training import train as train
from .corpora.corpus import Corpus as Corpus
from .errors import UserError as UserError
from .evaluation.comparison import compare as compare
from .evaluation.result import Evaluation as Evaluation
from .features.group import Column as Column
from .features.group import FeatureGroup as FeatureGroup
from .features.group import Utterance as Utterance

__version__: str
