# MSP-Podcast (licensed): 8 emotions, and the targets arousal, valence and dominance, in its splits.
_target_: emolab.corpora.recipes.msp_podcast.load
test: Test1  # or Test2, [Test1,Test2] or Development; the other test sets are left out
