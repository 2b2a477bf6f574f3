from .api.checking import Check as Check
from .api.checking import check as check
from .api.comparing import MainTable as MainTable
from .api.comparing import main_table as main_table
from .api.evaluating import evaluate as evaluate
from .api.explaining import Explanation as Explanation
from .api.explaining import explain as explain
from .api.extracting import extract as extract
from .api.features import Features as Features
from .api.loading import load_corpus as load_corpus
from .api.model import Model as Model
from .api.storage.saving import load_model as load_model
from .api.testing import test as test
from .api.training import train as train
from .api.tuning import Tuning as Tuning
from .api.tuning import tune as tune
from .corpora.corpus import Corpus as Corpus
from .errors import UserError as UserError
from .evaluation.comparison import compare as compare
from .evaluation.result import Evaluation as Evaluation
from .features.group import Column as Column
from .features.group import FeatureGroup as FeatureGroup
from .features.group import Utterance as Utterance

__version__: str
