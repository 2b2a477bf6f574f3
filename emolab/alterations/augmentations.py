"""The choices of `augmentation`: each gives an alteration for every copy of a training row."""

import dataclasses
from typing import Any

from emolab.alterations.base import Amount, Mix, Seeded
from emolab.alterations.channel import CODECS, Clipping, Equaliser, Telephone, Tilt
from emolab.alterations.noise import KINDS, Babble, Noise
from emolab.alterations.room import Room
from emolab.alterations.sounds import Sounds
from emolab.corpora.files import Location
from emolab.errors import UserError

#: The chance of a room, noise or a telephone in a copy that is led by another of them.
BESIDE = 0.2


def repeated(alteration: Seeded, copies: int = 1, seed: int = 0) -> list[Seeded]:
    return [
        dataclasses.replace(alteration, seed=seed, side="train", copy=number)
        for number in _numbers(copies)
    ]


def noise(
    copies: int, snr: Amount, noises: Location | None = None, divide: bool = True, seed: int = 0
) -> list[Seeded]:
    return repeated(_noise(snr, noises, divide), copies, seed)


def babble(
    copies: int, snr: Amount, voices: Location | None = None, divide: bool = True, seed: int = 0
) -> list[Seeded]:
    return repeated(Babble(snr, _sounds(voices, divide, "voices")), copies, seed)


def room(
    copies: int,
    rt60: Amount,
    drr: Amount,
    rooms: Location | None = None,
    divide: bool = True,
    seed: int = 0,
) -> list[Seeded]:
    return repeated(Room(rt60, drr, _sounds(rooms, divide, "rooms")), copies, seed)


def mixed(
    copies: int = 3,
    snr: Amount = (3, 20),
    noises: Location | None = None,
    rooms: Location | None = None,
    divide: bool = True,
    seed: int = 0,
) -> list[Seeded]:
    """The copies take turns to be sure of noise, a room and a telephone; the rest is chance."""
    # In the order in which a sound meets them.
    steps = (
        Room((0.2, 1.3), (-20, 4), _sounds(rooms, divide, "rooms")),
        Babble((10, 25)),
        _noise(snr, noises, divide),
        Equaliser((1, 6)),
        Tilt((-2.5, 2.5)),
        Clipping((3, 15)),
        Telephone((100, 400), (3200, 3900), ("none", *CODECS)),
    )
    mixes: list[Seeded] = []
    for number in _numbers(copies):
        # Too few copies to take turns share all three by chance.
        noisy, reverberant, phoned = (
            0.5 if copies < 3 else 1.0 if turn == number % 3 else BESIDE for turn in range(3)
        )
        chances = (reverberant, 0.1, noisy, 0.7, 0.5, 0.1, phoned)
        mixes.append(Mix(steps, chances, seed=seed, copy=number))
    return mixes


def _noise(snr: Amount, folder: Location | None, divide: bool) -> Noise:
    return Noise(snr, _sounds(folder, divide, "noises"), tuple(KINDS))


def _sounds(folder: Location | None, divide: bool, setting: str) -> Sounds | None:
    option = f"augmentation.{setting}"
    return None if folder is None else Sounds.read(folder, divide=divide, option=option)


def _numbers(copies: Any) -> range:
    if not isinstance(copies, int) or copies < 1:
        raise UserError(f"augmentation.copies must be a whole number, 1 or more, not {copies!r}.")
    return range(copies)
