from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emolab.dsp import harmony
from emolab.dsp.harmony import DISSONANCES, euler_gradus, rational

L, Q = 12, 5
SIZE = L * Q
TABLE_1 = [
    (18, 17), (9, 8), (6, 5), (5, 4), (4, 3), (7, 5),
    (3, 2), (8, 5), (5, 3), (9, 5), (17, 9), (2, 1),
]  # fmt: skip
bin_lists = st.lists(st.integers(30 * Q, 80 * Q), min_size=1, max_size=20).map(np.array)


def circular_of(bins):
    return harmony.circular_histogram((bins + 0.5) / Q, L, Q)


def intervals_of(bins):
    return harmony.interval_histogram(circular_of(bins))


@pytest.mark.parametrize(("semitones", "fraction"), list(enumerate(TABLE_1, start=1)))
def test_table_1(semitones, fraction):
    assert rational(2 ** (semitones / 12), 0.02) == fraction


@given(st.floats(1, 2), st.floats(1e-6, 0.5))
def test_a_fraction_is_within_its_tolerance(ratio, tolerance):
    numerator, denominator = rational(ratio, tolerance)
    assert abs(numerator / denominator - ratio) <= tolerance


@pytest.mark.parametrize("dissonance", DISSONANCES.values())
def test_octave_fifth_third_and_second_grow_in_dissonance(dissonance):
    assert np.all(np.diff([dissonance(*TABLE_1[k - 1]) for k in (12, 7, 4, 1)]) > 0)


def test_eulers_degrees():
    assert [euler_gradus(*ratio) for ratio in [(2, 1), (3, 2), (5, 4), (16, 15)]] == [2, 4, 7, 11]


@given(bin_lists)
def test_p1_the_intervals_are_a_distribution(bins):
    assert intervals_of(bins).sum() == pytest.approx(1)
    assert intervals_of(bins).min() >= 0


def test_p2_discrete_pitches_give_their_primes_and_distances():
    expected = np.zeros(SIZE)
    expected[0] = 0.5**2 + 0.3**2 + 0.2**2
    for distance, weight in [(20, 0.5 * 0.3), (35, 0.5 * 0.2), (15, 0.3 * 0.2)]:
        expected[[distance, -distance]] = weight
    np.testing.assert_allclose(intervals_of(np.repeat([300, 320, 335], [5, 3, 2])), expected)


@given(bin_lists)
def test_p3_the_circular_correlation_is_the_linear_one_wrapped(bins):
    edges, shares = harmony.pitch_histogram((bins + 0.5) / Q, Q)
    assert edges[0] == bins.min() / Q
    lags = np.arange(1 - len(shares), len(shares))
    wrapped = np.bincount(lags % SIZE, np.correlate(shares, shares, "full"), SIZE)
    np.testing.assert_allclose(intervals_of(bins), wrapped, atol=1e-12)


@given(bin_lists)
def test_p4_it_is_the_distribution_of_the_circular_distance(bins):
    distances = np.subtract.outer(bins, bins).ravel() % SIZE
    np.testing.assert_allclose(
        intervals_of(bins), np.bincount(distances, minlength=SIZE) / len(distances), atol=1e-12
    )


@given(bin_lists)
def test_p5_complementary_intervals_are_equal(bins):
    intervals = intervals_of(bins)
    np.testing.assert_allclose(intervals[1:], intervals[:0:-1], atol=1e-12)


@given(bin_lists)
def test_equation_8_counts_all_triples_and_is_constant_within_a_class(bins):
    counted = np.zeros((SIZE, SIZE))
    for a, b, c in product(bins, repeat=3):
        counted[(a - c) % SIZE, (b - c) % SIZE] += 1
    joint = harmony.triad_histogram(circular_of(bins))
    np.testing.assert_allclose(joint, counted / len(bins) ** 3, atol=1e-12)
    by_class = {}
    for cell, count in np.ndenumerate(counted):
        assert by_class.setdefault(harmony.triad_class(*cell, SIZE), count) == count
