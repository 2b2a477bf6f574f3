"""Test conditions: each choice of `conditions` returns named alterations for the test rows."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from emolab.alterations.base import Amount, Seeded
from emolab.alterations.channel import Clipping, Codec, Gain, Speed, Telephone, Tilt
from emolab.alterations.noise import Additive, Babble, Noise
from emolab.alterations.room import Room
from emolab.alterations.sounds import optional_sounds
from emolab.catalog import Named, build_optional
from emolab.corpora.files import Location
from emolab.errors import UserError
from emolab.features.altered import Alteration


def _single_condition(kind: type[Seeded]) -> Callable[..., dict[str, Seeded]]:
    """Make a condition from one alteration. It takes that alteration's settings."""

    def condition(seed: int = 0, **settings: Any) -> dict[str, Seeded]:
        return {kind.__name__.lower(): kind(**settings, seed=seed, side="test")}

    return condition


clipping = _single_condition(Clipping)
codec = _single_condition(Codec)
gain = _single_condition(Gain)
speed = _single_condition(Speed)
telephone = _single_condition(Telephone)
tilt = _single_condition(Tilt)


def noise(
    snr: float = 10,
    curve: Sequence[float] = (),
    kinds: tuple[str, ...] = ("coloured",),
    noises: Location | None = None,
    divide: bool = True,
    seed: int = 0,
) -> dict[str, Seeded]:
    sounds = optional_sounds(noises, divide, "condition.noise.noises")
    return _with_curve("noise", Noise(snr, sounds, kinds, seed=seed, side="test"), curve)


def babble(
    snr: float = 10,
    curve: Sequence[float] = (),
    talkers: Amount = Babble.talkers,
    voices: Location | None = None,
    divide: bool = True,
    seed: int = 0,
) -> dict[str, Seeded]:
    sounds = optional_sounds(voices, divide, "condition.babble.voices")
    return _with_curve("babble", Babble(snr, sounds, talkers, seed=seed, side="test"), curve)


def room(
    rt60: Amount = Room.rt60,
    drr: Amount = Room.drr,
    rooms: Location | None = None,
    divide: bool = True,
    seed: int = 0,
) -> dict[str, Seeded]:
    sounds = optional_sounds(rooms, divide, "condition.room.rooms")
    return {"room": Room(rt60, drr, sounds, seed=seed, side="test")}


def _with_curve(name: str, main: Additive, curve: Any) -> dict[str, Seeded]:
    snrs = curve if isinstance(curve, list | tuple) else [] if curve is None else [curve]
    points = [main, *(dataclasses.replace(main, snr=snr) for snr in snrs)]
    if any(isinstance(point.snr, tuple) for point in points):
        raise UserError(
            f"condition.{name}.snr must be one number. List more SNRs as "
            f"condition.{name}.curve=[20,0]."
        )
    return {name: main} | {f"{name}_{p.snr:g}db": p for p in points if p.snr != main.snr}


def make_conditions(choices: Named | Sequence[Named], seed: int = 0) -> dict[str, Alteration]:
    listed = [choices] if isinstance(choices, str | Mapping) else choices
    built = (build_optional("condition", choice, seed) for choice in listed)
    return {name: alteration for condition in built for name, alteration in condition.items()}
