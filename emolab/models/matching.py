"""A corpus is put in a model's terms: the names of its classes, or the scale of its ratings."""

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
    """Classes that the model lacks keep their rows and names."""
    if corpus.targets:
        raise UserError("This model gives classes, not ratings. Leave dataset.targets unset.")
    own, known = set(corpus.table["label"]), set(model.classes)
    common = synonyms([own, known])
    theirs = {common.get(label, label): label for label in known}
    names = {label: theirs.get(common.get(label, label), label) for label in sorted(own)}
    given = set(names.values())
    if not given & known:
        raise UserError(
            f"The model knows {', '.join(model.classes)}, and the corpus has "
            f"{examples(names, 10)}. Rename them with dataset.mapping."
        )
    codes = sorted(filter(is_code, given & known))
    if codes and (strangers := sorted(filter(is_code, given - known))):
        raise UserError(
            f"The corpus has class codes that the model lacks ({examples(strangers)}), so "
            f"{examples(codes)} may mean something else in each. Give the model's code for each "
            f"class with dataset.mapping, where {{{strangers[0]}:null}} leaves one out."
        )
    findings = {
        "Codes that are taken to mean what they did in training": set(codes),
        "Tested on the classes": given & known,
        "Read as the model's names": {f"{a} as {b}" for a, b in names.items() if a != b},
        "Not scored, as the model does not know them": given - known,
        "Not in this corpus, and so wrong wherever the model gives them": known - given,
    }
    notes = [f"{what}: {', '.join(sorted(found))}." for what, found in findings.items() if found]
    return assign_labels(corpus, None, names).with_notes(" ".join(notes))


def align_rating_scales(model: Model, corpus: Corpus) -> Corpus:
    """Mapped where both scales are stated, and else refused if they clearly differ."""
    if not corpus.targets or not set(corpus.targets) <= set(model.targets):
        raise UserError(
            f"This model gives ratings: set dataset.targets=[{','.join(model.targets)}]."
        )
    ranges = pd.DataFrame(model.memory["ranges"], columns=model.targets)
    scales = {target: tuple(ends) for target, ends in model.provenance["scales"].items()}
    for target in corpus.targets:
        trained = Corpus("the model", ranges, targets=(target,), scales=scales)
        if target in scales and target in corpus.scales:
            mapped = align_scales([trained, replace(corpus, targets=(target,))])[1]
            corpus = replace(mapped, targets=corpus.targets)
        # One stated scale proves nothing, so ratings of like ranges pass without it too.
        elif not any(
            _alike(replace(trained, scales=theirs), replace(corpus, scales=ours))
            for theirs, ours in ((scales, corpus.scales), ({}, {}))
        ):
            raise _other_scale(target, trained, corpus)
    return corpus


def _alike(trained: Corpus, corpus: Corpus) -> bool:
    try:
        align_scales([trained, replace(corpus, targets=trained.targets)])
    except UserError:
        return False
    return True


def _other_scale(target: str, *both: Corpus) -> UserError:
    theirs, ours = (
        "{:.3g} to {:.3g}".format(*c.scales.get(target, c.table[target].agg(["min", "max"])))
        for c in both
    )
    remedy = (
        "State this corpus's with dataset.scale=[LOW,HIGH]."
        if target in both[0].scales
        else "Give dataset.scale=[LOW,HIGH] to both train and test, each with its own."
    )
    return UserError(
        f"The model and the corpus seem to rate {target} on different scales, {theirs} and "
        f"{ours}. {remedy}"
    )
