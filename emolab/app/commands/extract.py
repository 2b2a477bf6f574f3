"""`extract`: write the feature table to a file."""

import pandas as pd

from emolab._runtime.digests import digest
from emolab.app.arguments import Arguments
from emolab.app.config.composition import compose_single
from emolab.app.config.setup import canonical_config, extract_features, load_dataset
from emolab.app.outputs import table_path
from emolab.corpora.formats.export import write_table
from emolab.corpora.table import SAME_AUDIO
from emolab.datasets.features import Features
from emolab.features.group import reads_words
from emolab.report import terminal


def main(arguments: Arguments) -> None:
    config = canonical_config(compose_single(arguments))
    out = table_path(config, "feature table")
    features = extract_features(config, load_dataset(config))
    if features.corpus.why_unlabelled:
        metadata = features.corpus.as_listed.drop(columns=features.values.columns, errors="ignore")
    else:
        metadata = _metadata(features)
    write_table(pd.concat([metadata, features.values], axis=1), out)
    rows, width = features.values.shape
    terminal.say(f"Wrote {rows} utterances × {width} features to {out}")


def _metadata(features: Features) -> pd.DataFrame:
    """The columns that are needed to identify the rows, and to get the same folds from the file."""
    table = features.table
    extra = [
        column
        for column in ("start", "end", "channel", "fold", "corpus", *features.corpus.targets)
        if column in table and (table[column].notna() & (table[column] != "")).any()
    ]
    # With the words, a run on the file can tell whether its sentences predict the label.
    extra += ["transcript"] if reads_words(features.groups) and "transcript" in table else []
    metadata = table[["file", "speaker", "label", *extra]]
    identities = pd.Series(features.identities)
    if (shared := identities.duplicated(keep=False)).any():
        audio_ids = "audio-" + identities[shared].map(digest)
        metadata = metadata.assign(**{SAME_AUDIO: audio_ids.reindex(table.index, fill_value="")})
    return metadata
