import numpy as np
import pytest

from emolab.dsp.samples import RATE, as_floats, from_array, mono_blocks, validate_rate
from emolab.errors import UserError
from tests.voices import noise, vowel

STEPS = np.round(100 * np.sin(np.arange(4000) / 9))
FORMS = {
    "int8": STEPS.astype(np.int8),
    "uint8": (STEPS + 128).astype(np.uint8),
    "int16": (STEPS * 2**8).astype(np.int16),
    "big-endian int16": (STEPS * 2**8).astype(">i2"),
    "int32": (STEPS * 2**24).astype(np.int32),
    "float64": STEPS / 128,
    "list of floats": (STEPS / 128).tolist(),
    "list of integers": (STEPS * 2**8).astype(int).tolist(),
    "column": STEPS[:, None] / 128,
    "one silent side": np.outer(STEPS / 128, [0, 1]),
    "antiphase": np.outer(STEPS / 128, [1, -1]),
}


def streamed(samples, rate=RATE, size=333):
    blocks = (samples[first : first + size] for first in range(0, len(samples), size))
    return np.concatenate(list(mono_blocks(map(as_floats, blocks), validate_rate(rate))))


@pytest.mark.parametrize("rate", [RATE, 22050])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_samples_of_float32(form, rate):
    expected = from_array((STEPS / 128).astype(np.float32), rate)
    assert len(expected) == round(len(STEPS) * RATE / rate)
    for found in from_array(FORMS[form], rate), streamed(FORMS[form], rate):
        assert found.dtype == np.float32
        np.testing.assert_allclose(found, expected, atol=1e-6)


def test_channels_may_come_first():
    np.testing.assert_array_equal(from_array(np.outer([0, 1], STEPS / 128), RATE), STEPS / 128)


@pytest.mark.parametrize("convert", [from_array, streamed])
@pytest.mark.parametrize(
    ("samples", "rate", "cause"),
    [
        (STEPS * 2**8, RATE, "reach 25600, but full scale is 1"),
        ([2**30, 0], RATE, "full scale"),
        ([0, np.nan], RATE, "NaN"),
        ([0, np.inf], RATE, "infinite"),
        (b"\x00\x01", RATE, "must be numbers"),
        (np.zeros((9, 2, 2)), RATE, "shape"),
        ([0.0], 44.1, "samples per second"),
    ],
)
def test_what_would_be_misread_is_refused(convert, samples, rate, cause):
    with pytest.raises(UserError, match=cause):
        convert(samples, rate)


def test_a_stream_follows_whoever_speaks_whatever_its_blocks():
    call = 0.001 * np.column_stack([noise(3, 1), noise(3, 2)])
    call[:RATE, 0] += vowel(120, 1)
    call[2 * RATE :, 1] += vowel(200, 1)
    mono = streamed(call)
    np.testing.assert_array_equal(mono[:RATE], call[:RATE, 0])
    np.testing.assert_array_equal(mono[2 * RATE + 400 :], call[2 * RATE + 400 :, 1])
    np.testing.assert_array_equal(mono, streamed(call, size=5000))
