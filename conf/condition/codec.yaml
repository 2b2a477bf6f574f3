# The test rows through Opus, as in a call over the internet.
_target_: emolab.alterations.conditions.codec
kbps: 12
