"""Reproducible changes to audio, for data augmentation and for robustness tests."""

from emolab.alterations.base import Mix, Seeded
from emolab.alterations.channel import Clipping, Codec, Equaliser, Gain, Speed, Telephone, Tilt
from emolab.alterations.noise import Babble, Noise
from emolab.alterations.room import Room
from emolab.alterations.sounds import Sounds

__all__ = [
    "Babble",
    "Clipping",
    "Codec",
    "Equaliser",
    "Gain",
    "Mix",
    "Noise",
    "Room",
    "Seeded",
    "Sounds",
    "Speed",
    "Telephone",
    "Tilt",
]
