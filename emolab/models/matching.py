"""Align a test corpus with a model: rename its classes, or rescale its ratings."""

from dataclasses import replace

import pandas as pd

from emolab.corpora.annotations.scales import align_scales
from emolab.corpora.cells import examples
from emolab.corpora.classes import is_code
from emolab.corpora.corpus import Corpus
from emolab.corpora.joining import synonyms
from emolab.corpora.labelling import assign_labels
from emolab.errors import UserError
from emolab.models.model import Model


def align_class_names(model: Model, corpus: Corpus) -> Corpus:
    """Rename synonyms to the model's classes. Unknown classes keep their rows and names."""
    if corpus.targets:
        raise UserError("This model predicts classes, not ratings. Leave dataset.targets unset.")
    labels, known = set(corpus.table["label"]), set(model.classes)
    common = synonyms([labels, known])
    model_names = {common.get(label, label): label for label in known}
    names = {label: model_names.get(common.get(label, label), label) for label in sorted(labels)}
    renamed = set(names.values())
    if not renamed & known:
        raise UserError(
            f"The model knows {', '.join(model.classes)}, and the corpus has "
            f"{examples(names, 10)}. Rename them with dataset.mapping."
        )
    codes = sorted(filter(is_code, renamed & known))
    if codes and (unknown_codes := sorted(filter(is_code, renamed - known))):
        raise UserError(
            f"The corpus has class codes that the model lacks ({examples(unknown_codes)}), so "
            f"{examples(codes)} may mean something else in each. Give the model's code for each "
            f"class with dataset.mapping, where {{{unknown_codes[0]}:null}} leaves one out."
        )
    findings = {
        "Class codes that are assumed to mean the same as in training": set(codes),
        "Tested on the classes": renamed & known,
        "Read as the model's names": {f"{a} as {b}" for a, b in names.items() if a != b},
        "Not scored, as the model does not know them": renamed - known,
        "Not in this corpus, so predicting them counts as an error": known - renamed,
    }
    notes = [f"{what}: {', '.join(sorted(items))}." for what, items in findings.items() if items]
    return assign_labels(corpus, None, names).with_notes(" ".join(notes))


def align_rating_scales(model: Model, corpus: Corpus) -> Corpus:
    """Map the ratings to the model's scale if both scales are stated.

    Otherwise, raise `UserError` if the ranges of the ratings clearly differ.
    """
    if not corpus.targets or not set(corpus.targets) <= set(model.targets):
        raise UserError(
            f"This model predicts ratings: set dataset.targets=[{','.join(model.targets)}]."
        )
    if "ranges" not in model.memory:
        return corpus.with_notes(
            "The model does not state the scale of its ratings. CCC, RMSE and MAE are meaningful "
            "only if the corpus has the same scale; Pearson's r does not depend on it."
        )
    ranges = pd.DataFrame(model.memory["ranges"], columns=model.targets)
    scales = {target: tuple(ends) for target, ends in model.provenance["scales"].items()}
    for target in corpus.targets:
        trained = Corpus("the model", ranges, targets=(target,), scales=scales)
        if target in scales and target in corpus.scales:
            mapped = align_scales([trained, replace(corpus, targets=(target,))])[1]
            corpus = replace(mapped, targets=corpus.targets)
        # If only one scale is stated, similar ranges of the ratings are also accepted.
        elif not any(
            _have_similar_scales(
                replace(trained, scales=model_scales), replace(corpus, scales=corpus_scales)
            )
            for model_scales, corpus_scales in ((scales, corpus.scales), ({}, {}))
        ):
            raise _scale_error(target, trained, corpus)
    return corpus


def _have_similar_scales(trained: Corpus, corpus: Corpus) -> bool:
    try:
        align_scales([trained, replace(corpus, targets=trained.targets)])
    except UserError:
        return False
    return True


def _scale_error(target: str, *both: Corpus) -> UserError:
    model_range, corpus_range = (
        "{:.3g} to {:.3g}".format(*c.scales.get(target, c.table[target].agg(["min", "max"])))
        for c in both
    )
    remedy = (
        "State this corpus's with dataset.scale=[LOW,HIGH]."
        if target in both[0].scales
        else "Give dataset.scale=[LOW,HIGH] to both train and test, each with the scale of its "
        "corpus."
    )
    return UserError(
        f"The model and the corpus seem to rate {target} on different scales, {model_range} and "
        f"{corpus_range}. {remedy}"
    )
