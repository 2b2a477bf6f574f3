"""The corpora and features that the runs of one sweep share."""

from dataclasses import dataclass, field

from emolab.api.features import Features
from emolab.app.config.composition import Config
from emolab.app.config.setup import corpus_of, features_of
from emolab.corpora.corpus import Corpus
from emolab.digest import digest


def corpus_key(config: Config) -> str:
    protocol = config.get("protocol", {})
    return digest(config["dataset"], protocol if protocol.get("name") == "cross_corpus" else None)


@dataclass
class Corpora:
    """Each corpus is loaded once, and the latest feature table is kept for the next run."""

    loaded: dict[str, Corpus] = field(default_factory=dict)
    latest: dict[str, Features] = field(default_factory=dict)

    def corpus(self, config: Config) -> Corpus:
        if corpus_key(config) not in self.loaded:
            self.loaded[corpus_key(config)] = corpus_of(config)
        return self.loaded[corpus_key(config)]

    def features(self, config: Config) -> Features:
        key = digest(
            corpus_key(config),
            [
                config[k]
                for k in ("features", "group", "skip_bad_files", "bandwidth", "allow_confounds")
            ],
        )
        if key not in self.latest:
            self.latest = {key: features_of(config, self.corpus(config), quiet=True)}
        return self.latest[key]
