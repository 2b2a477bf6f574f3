# FAU AIBO (licensed): anger, emphatic, neutral, positive, rest. Ohm trains and Mont tests.
_target_: emolab.corpora.recipes.aibo.load
classes: 5  # which of the challenge's two tasks
