# Leave-one-speaker-out (LOSO) cross-validation.
_target_: emolab.evaluation.protocols.LeaveOneSpeakerOut
