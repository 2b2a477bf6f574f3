"""Data augmentation: each choice of `augmentation` returns one alteration per augmented copy."""

import dataclasses
from typing import Any

from emolab.alterations.base import Amount, Mix, Seeded
from emolab.alterations.channel import CODECS, Clipping, Equaliser, Telephone, Tilt
from emolab.alterations.noise import KINDS, Babble, Noise
from emolab.alterations.room import Room
from emolab.alterations.sounds import optional_sounds
from emolab.corpora.files import Location
from emolab.errors import UserError

#: Each copy of `mixed` always gets one of noise, a room and a telephone, and each of the other two
#: with this probability.
SECONDARY_CHANCE = 0.2


def repeated(alteration: Seeded, copies: int = 1, seed: int = 0) -> list[Seeded]:
    return [
        dataclasses.replace(alteration, seed=seed, side="train", copy=number)
        for number in _copy_numbers(copies)
    ]


def noise(
    copies: int, snr: Amount, noises: Location | None = None, divide: bool = True, seed: int = 0
) -> list[Seeded]:
    return repeated(_noise(snr, noises, divide), copies, seed)


def babble(
    copies: int, snr: Amount, voices: Location | None = None, divide: bool = True, seed: int = 0
) -> list[Seeded]:
    return repeated(
        Babble(snr, optional_sounds(voices, divide, "augmentation.voices")), copies, seed
    )


def room(
    copies: int,
    rt60: Amount,
    drr: Amount,
    rooms: Location | None = None,
    divide: bool = True,
    seed: int = 0,
) -> list[Seeded]:
    return repeated(
        Room(rt60, drr, optional_sounds(rooms, divide, "augmentation.rooms")), copies, seed
    )


def mixed(
    copies: int = 3,
    snr: Amount = (3, 20),
    noises: Location | None = None,
    rooms: Location | None = None,
    divide: bool = True,
    seed: int = 0,
) -> list[Seeded]:
    """In turn, the copies always get noise, a room or a telephone. The other steps are random."""
    # In the order in which they affect a real recording.
    steps = (
        Room((0.2, 1.3), (-20, 4), optional_sounds(rooms, divide, "augmentation.rooms")),
        Babble((10, 25)),
        _noise(snr, noises, divide),
        Equaliser((1, 6)),
        Tilt((-2.5, 2.5)),
        Clipping((3, 15)),
        Telephone((100, 400), (3200, 3900), ("none", *CODECS)),
    )
    mixes: list[Seeded] = []
    for number in _copy_numbers(copies):
        # With fewer than three copies, each of the three has a probability of one half.
        noisy, reverberant, telephone = (
            0.5 if copies < 3 else 1.0 if turn == number % 3 else SECONDARY_CHANCE
            for turn in range(3)
        )
        chances = (reverberant, 0.1, noisy, 0.7, 0.5, 0.1, telephone)
        mixes.append(Mix(steps, chances, seed=seed, copy=number))
    return mixes


def _noise(snr: Amount, folder: Location | None, divide: bool) -> Noise:
    return Noise(snr, optional_sounds(folder, divide, "augmentation.noises"), tuple(KINDS))


def _copy_numbers(copies: Any) -> range:
    if not isinstance(copies, int) or copies < 1:
        raise UserError(f"augmentation.copies must be a whole number, 1 or more, not {copies!r}.")
    return range(copies)
