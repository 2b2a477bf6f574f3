"""The voice quality group, under the import path that the manual shows."""

from emolab.features.groups.vq import VoiceQuality

__all__ = ["VoiceQuality"]
