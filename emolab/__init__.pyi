from .api.checking import check as check
from .api.comparing import MainTable as MainTable
from .api.comparing import main_table as main_table
from .api.evaluating import evaluate as evaluate
from .api.explaining import explain as explain
from .api.extracting import extract as extract
from .api.testing import test as test
from .api.training import train as train
from .api.tuning import tune as tune
from .corpora.corpus import Corpus as Corpus
from .corpora.loading import load_corpus as load_corpus
from .datasets.features import Features as Features
from .diagnostics.checks import Check as Check
from .errors import UserError as UserError
from .evaluation.dataset import Subset as Subset
from .evaluation.learner import Learner as Learner
from .evaluation.learner import Predictor as Predictor
from .evaluation.result import Evaluation as Evaluation
from .evaluation.statistics.comparison import compare as compare
from .features.group import Column as Column
from .features.group import FeatureGroup as FeatureGroup
from .features.group import Utterance as Utterance
from .models.model import Model as Model
from .models.model import load_model as load_model
from .report.explanation import Explanation as Explanation
from .tuning.result import Tuning as Tuning

__version__: str
