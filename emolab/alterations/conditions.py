"""The choices of `conditions`: each gives the test rows' alterations by name."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from emolab.alterations.base import Amount, Seeded
from emolab.alterations.channel import Clipping, Codec, Gain, Speed, Telephone, Tilt
from emolab.alterations.noise import Added, Babble, Noise
from emolab.alterations.room import Room
from emolab.alterations.sounds import Sounds
from emolab.catalog import Named, build_optional
from emolab.corpora.files import Location
from emolab.errors import UserError
from emolab.features.altered import Alteration


def _named(kind: type[Seeded]) -> Callable[..., dict[str, Seeded]]:
    """The condition that is one alteration, with that alteration's own settings."""

    def condition(seed: int = 0, **settings: Any) -> dict[str, Seeded]:
        return {kind.__name__.lower(): kind(**settings, seed=seed, side="test")}

    return condition


clipping = _named(Clipping)
codec = _named(Codec)
gain = _named(Gain)
speed = _named(Speed)
telephone = _named(Telephone)
tilt = _named(Tilt)


def noise(
    snr: float = 10,
    curve: Sequence[float] = (),
    kinds: tuple[str, ...] = ("coloured",),
    noises: Location | None = None,
    divide: bool = True,
    seed: int = 0,
) -> dict[str, Seeded]:
    sounds = _sounds(noises, divide, "noise.noises")
    return _with_curve("noise", Noise(snr, sounds, kinds, seed=seed, side="test"), curve)


def babble(
    snr: float = 10,
    curve: Sequence[float] = (),
    talkers: Amount = Babble.talkers,
    voices: Location | None = None,
    divide: bool = True,
    seed: int = 0,
) -> dict[str, Seeded]:
    sounds = _sounds(voices, divide, "babble.voices")
    return _with_curve("babble", Babble(snr, sounds, talkers, seed=seed, side="test"), curve)


def room(
    rt60: Amount = Room.rt60,
    drr: Amount = Room.drr,
    rooms: Location | None = None,
    divide: bool = True,
    seed: int = 0,
) -> dict[str, Seeded]:
    return {"room": Room(rt60, drr, _sounds(rooms, divide, "room.rooms"), seed=seed, side="test")}


def _with_curve(name: str, added: Added, curve: Any) -> dict[str, Seeded]:
    snrs = curve if isinstance(curve, list | tuple) else [] if curve is None else [curve]
    points = [added, *(dataclasses.replace(added, snr=snr) for snr in snrs)]
    if any(isinstance(point.snr, tuple) for point in points):
        raise UserError(
            f"condition.{name}.snr is one number. List more as condition.{name}.curve=[20,0]."
        )
    return {name: added} | {f"{name}_{p.snr:g}db": p for p in points if p.snr != added.snr}


def _sounds(folder: Location | None, divide: bool, setting: str) -> Sounds | None:
    option = f"condition.{setting}"
    return None if folder is None else Sounds.read(folder, divide=divide, option=option)


def make_conditions(choices: Named | Sequence[Named], seed: int = 0) -> dict[str, Alteration]:
    listed = [choices] if isinstance(choices, str | Mapping) else choices
    built = (build_optional("condition", choice, seed) for choice in listed)
    return {name: alteration for own in built for name, alteration in own.items()}
