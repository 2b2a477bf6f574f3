# Leave one speaker out.
_target_: emolab.evaluation.protocols.LeaveOneSpeakerOut
