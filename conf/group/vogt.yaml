# Vogt and André's 1,451 features: vogt.pitch, .energy, .duration, .spectrum, .cepstrum,
# .voiced_segments and .voice_quality.
_target_: emolab.features.groups.vogt.parts
pitch: praat  # The pitch tracker: praat (the paper's) or rapt.
adapt_channel: true  # Subtract each MFCC's mean over the utterance's speech.
