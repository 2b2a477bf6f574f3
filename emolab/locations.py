"""Where corpora and extracted features are kept."""

import os
from pathlib import Path

import platformdirs


def data_folder() -> Path:
    """Holds the corpora, a folder each."""
    return Path(os.environ.get("EMOLAB_DATA") or platformdirs.user_data_dir("emolab")).expanduser()


def cache_folder() -> Path:
    """Holds what can be computed again."""
    folder = os.environ.get("EMOLAB_CACHE") or platformdirs.user_cache_dir("emolab")
    return Path(folder).expanduser()


def feature_cache() -> Path:
    return cache_folder() / "features"
