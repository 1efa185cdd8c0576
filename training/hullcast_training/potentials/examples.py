"""Labelled frames, as flat arrays that are quick to store and to cut into batches."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hullcast.features.frames import Frame, JoinedFrames, starts
from hullcast.models.forces import Response

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Examples:
    """Each group of arrays runs through the frames in order. Indices count within a frame."""

    # A row for each frame.
    centre_counts: NDArray[np.int32]
    site_counts: NDArray[np.int32]
    energies: Floats  # eV/atom
    virials: Floats  # (frames, 9) eV/atom
    strain_projectors: Floats
    # A row for each centre.
    numbers: NDArray[np.uint8]
    orbit_sizes: NDArray[np.int32]
    bond_counts: NDArray[np.int32]
    forces: Floats  # eV/Å
    site_projectors: Floats
    # A row for each site.
    site_centres: NDArray[np.uint16]
    site_rotations: Floats
    # A row for each bond.
    bond_sites: NDArray[np.uint16]
    bond_vectors: Floats

    def __len__(self) -> int:
        return len(self.energies)

    @classmethod
    def of(cls, frames: Sequence[Frame], labels: Sequence[Response]) -> "Examples":
        joined = JoinedFrames.of(frames)
        atoms = np.array([len(frame.crystal.numbers) for frame in frames], dtype=np.int32)
        return cls(
            joined.centre_counts.astype(np.int32),
            atoms,
            (np.array([label.energy for label in labels]) / atoms).astype("f"),
            (np.array([label.virial.ravel() for label in labels]) / atoms[:, None]).astype("f"),
            joined.strain_projectors.astype("f"),
            joined.numbers.astype(np.uint8),
            joined.orbit_sizes.astype(np.int32),
            np.bincount(joined.bonds.centre, minlength=len(joined.numbers)).astype(np.int32),
            np.concatenate([label.centre_forces for label in labels]).astype("f"),
            joined.site_projectors.astype("f"),
            np.concatenate([frame.orbits.of_atom for frame in frames]).astype(np.uint16),
            joined.site_rotations.astype("f"),
            np.concatenate([frame.bonds.site for frame in frames]).astype(np.uint16),
            joined.bonds.vector.astype("f"),
        )

    @classmethod
    def read(cls, paths: Sequence[Path]) -> "Examples":
        """Those of all the files, in order."""
        columns: dict[str, list[np.ndarray]] = {field.name: [] for field in fields(cls)}
        for path in paths:
            with np.load(path) as stored:
                for name, parts in columns.items():
                    parts.append(stored[name])
        return cls(**{name: np.concatenate(columns.pop(name)) for name in list(columns)})

    def write(self, path: Path) -> None:
        """All or nothing, so that a file that exists is whole."""
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        with partial.open("wb") as file:
            np.savez(file, **vars(self))
        partial.replace(path)


def runs(firsts: NDArray[np.integer], counts: NDArray[np.integer]) -> NDArray[np.int64]:
    """The ranges that start at `firsts` and are `counts` long, end to end."""
    return np.asarray(np.arange(counts.sum()) + (firsts - starts(counts)).repeat(counts))
