"""The voice quality group, under the name that the manual gives it."""

from emolab.features.groups.vq import VoiceQuality

__all__ = ["VoiceQuality"]
