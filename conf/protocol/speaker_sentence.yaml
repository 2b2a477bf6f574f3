# Speaker- and text-independent folds: no training row shares a speaker or a sentence with a test row.
_target_: emolab.evaluation.protocols.SpeakerSentenceFolds
folds: 4 # blocks of speakers, and of sentences; each pair is tested, so 4 gives up to 16 fits
sentences: transcript # or a column of sentence codes
similarity: 0.8 # transcripts with this share of their letters in common are one sentence
