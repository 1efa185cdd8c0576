"""Real spherical harmonics."""

from hullcast_training.networks.layers import Tensor


def harmonics(x: Tensor, y: Tensor, z: Tensor) -> dict[int, list[Tensor]]:
    """Of a unit vector's components, by degree from 1 to 3. Each degree's squares add up to 1."""
    xx, yy, zz = x * x, y * y, z * z
    return {
        1: [x, y, z],
        2: [3**0.5 * x * y, 3**0.5 * y * z, 3**0.5 * x * z, 0.75**0.5 * (xx - yy), 1.5 * zz - 0.5],
        3: [
            0.625**0.5 * y * (3 * xx - yy),
            0.625**0.5 * x * (xx - 3 * yy),
            15**0.5 * x * y * z,
            3.75**0.5 * z * (xx - yy),
            0.375**0.5 * y * (5 * zz - 1),
            0.375**0.5 * x * (5 * zz - 1),
            z * (2.5 * zz - 1.5),
        ],
    }
