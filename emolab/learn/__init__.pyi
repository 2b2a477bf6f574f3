from .cascade import Cascade as Cascade
from .cfs import CFS as CFS
from .gaussian import GaussianBayes as GaussianBayes
from .gmm import GMMBayes as GMMBayes
from .mdl import MDLDiscretizer as MDLDiscretizer
from .naive_bayes import NaiveBayes as NaiveBayes
from .quantile import QuantileDiscretizer as QuantileDiscretizer
from .sffs import SFFS as SFFS
