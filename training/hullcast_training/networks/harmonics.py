"""Real spherical harmonics up to degree 3. Each degree's squares add up to 1."""

import numpy as np

from hullcast_training.networks.layers import Tensor

_X, _Y, _Z, _ONE = np.eye(4)
_R3, _R5 = 3**0.5, 5**0.5
# Each is a product of three linear functions of a unit vector's x, y and z, and 1.
_PRODUCTS = {
    0: [(_ONE, _ONE, _ONE)],
    1: [(_X, _ONE, _ONE), (_Y, _ONE, _ONE), (_Z, _ONE, _ONE)],
    2: [
        (_R3 * _X, _Y, _ONE),
        (_R3 * _Y, _Z, _ONE),
        (_R3 * _X, _Z, _ONE),
        (_X - _Y, _X + _Y, _R3 / 2 * _ONE),
        (_R3 * _Z - _ONE, _R3 * _Z + _ONE, _ONE / 2),
    ],
    3: [
        (_R3 * _X - _Y, _R3 * _X + _Y, 0.625**0.5 * _Y),
        (_X - _R3 * _Y, _X + _R3 * _Y, 0.625**0.5 * _X),
        (_X, _Y, 15**0.5 * _Z),
        (_X - _Y, _X + _Y, 3.75**0.5 * _Z),
        (_R5 * _Z - _ONE, _R5 * _Z + _ONE, 0.375**0.5 * _Y),
        (_R5 * _Z - _ONE, _R5 * _Z + _ONE, 0.375**0.5 * _X),
        (_R5 * _Z - _R3 * _ONE, _R5 * _Z + _R3 * _ONE, _Z / 2),
    ],
}
# By degree: (3 factors, 4 inputs, harmonics).
HARMONIC_FACTORS = {degree: np.transpose(rows, (1, 2, 0)) for degree, rows in _PRODUCTS.items()}


def harmonics(x: Tensor, y: Tensor, z: Tensor) -> dict[int, list[Tensor]]:
    """Of a unit vector's components, by degree from 1 to 3."""

    def linear(weights: np.ndarray) -> Tensor:
        terms = [w * v for w, v in zip(weights.tolist(), (x, y, z, 1.0), strict=True) if w]
        return sum(terms[1:], terms[0])

    return {
        degree: [linear(a) * linear(b) * linear(c) for a, b, c in _PRODUCTS[degree]]
        for degree in (1, 2, 3)
    }
