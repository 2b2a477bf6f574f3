# MELD: 13,708 utterances from a television series, 7 emotions, in its official split.
_target_: emolab.corpora.recipes.meld.load
clips: true  # use the clips if they are there; false uses the text alone
