"""How dissonant a frequency ratio sounds: the function d of Yang and Lugger's equation 6."""

import math
from collections.abc import Callable


def rational(ratio: float, tolerance: float) -> tuple[int, int]:
    """N and D of the first convergent within `tolerance` of `ratio`, as MATLAB's `rat` finds it.

    The continued fraction rounds to the nearest integer, not down; only that gives Table 1.
    """
    numerator, last_numerator, denominator, last_denominator = 1, 0, 0, 1
    rest = ratio
    while True:
        term = round(rest)
        numerator, last_numerator = term * numerator + last_numerator, numerator
        denominator, last_denominator = term * denominator + last_denominator, denominator
        if rest == term or abs(numerator / denominator - ratio) <= tolerance:
            return abs(numerator), abs(denominator)
        rest = 1 / (rest - term)


def euler_gradus(numerator: int, denominator: int) -> float:
    """Euler's gradus suavitatis: 1 + Σ (p − 1) over the prime factors p of N·D."""
    gradus = 1
    for rest in (numerator, denominator):
        factor = 2
        while rest > 1:
            if rest % factor:
                factor += 1
            else:
                rest //= factor
                gradus += factor - 1
    return gradus


#: Each takes the ratio's N and D. The first is the paper's.
DISSONANCES: dict[str, Callable[[int, int], float]] = {
    "geometric_mean": lambda n, d: math.sqrt(n * d),
    "tenney_height": lambda n, d: math.log2(n * d),
    "euler_gradus": euler_gradus,
    # The share of the two tones' harmonics that do not coincide.
    "harmonic_mismatch": lambda n, d: 1 - 1 / (n + d - 1),
}
