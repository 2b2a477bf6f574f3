"""emolab's own groups, built from conf/ as a run builds them."""

import pandas as pd

from emolab import catalog
from emolab.features.group import Utterance
from emolab.features.selection import select_groups

ALL = "std+vq+int+tri+vogt+mel+rocket"


def paper_groups(features=ALL, **options):
    return select_groups(
        features.split("+"), lambda name: catalog.build(catalog.read("group", name) | options)
    )


def features_of(samples, features=ALL, **options):
    """The raw values by column name."""
    utterance = Utterance(samples)
    groups = paper_groups(features, **options)
    return pd.concat([pd.Series(group(utterance), group.column_names()) for group in groups])
