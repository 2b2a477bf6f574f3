"""The roots of many small polynomials, several times as fast as by eigenvalues."""

import math

import numpy as np

from emolab.dsp.compiling import compiled

ITERATIONS = 100
#: Convergence is cubic, so after a step this small the root is exact.
SQUARED_TOLERANCE = 1e-14


@compiled
def upper_roots(polynomials: np.ndarray) -> np.ndarray:
    """One root of each conjugate pair, for real polynomials (rows, degree + 1).

    The result has shape (rows, degree // 2) and is filled up with zeros. Laguerre's method finds
    a root, which is then divided out together with its conjugate.
    """
    found = np.zeros((len(polynomials), (polynomials.shape[1] - 1) // 2), np.complex128)
    for row in range(len(polynomials)):
        terms = polynomials[row].copy()
        degree, pairs = len(terms) - 1, 0
        while degree > 1:
            # Neighbouring frames have similar roots, which saves half of the steps.
            z = found[row - 1, pairs] if row and found[row - 1, pairs] else 0.5 + 0.5j
            for iteration in range(1, ITERATIONS):
                value, slope, half_curvature = terms[0] + 0j, 0j, 0j
                for k in range(1, degree + 1):
                    half_curvature = half_curvature * z + slope
                    slope = slope * z + value
                    value = value * z + terms[k]
                spread = (degree - 1) * slope * slope - 2 * degree * value * half_curvature
                # A square root of either sign. The library's guards against overflow are slow.
                square = (degree - 1) * spread
                size = math.sqrt(square.real**2 + square.imag**2)
                major = math.sqrt((size + abs(square.real)) / 2)
                minor = square.imag / (2 * major) if major else 0.0
                radical = complex(major, minor) if square.real > 0 else complex(minor, major)
                divisor = slope + (radical if (slope.conjugate() * radical).real > 0 else -radical)
                norm = divisor.real**2 + divisor.imag**2
                step = value * divisor.conjugate() * (degree / norm) if norm else value
                # An occasional short step breaks the method's rare cycles.
                z -= step if iteration % 8 else step * iteration / ITERATIONS
                if step.real**2 + step.imag**2 < SQUARED_TOLERANCE:
                    break
            if abs(z.imag) < 1e-6:
                linear, constant, degree = -z.real, 0.0, degree - 1
            else:
                linear, constant, degree = -2 * z.real, z.real**2 + z.imag**2, degree - 2
                found[row, pairs] = complex(z.real, abs(z.imag))
                pairs += 1
            for k in range(1, degree + 1):
                terms[k] -= linear * terms[k - 1] + (constant * terms[k - 2] if k > 1 else 0.0)
    return found
