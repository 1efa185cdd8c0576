"""The folder of labels. It fills a shard at a time, so that a stopped run loses little."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from hullcast.models.potentials import OnnxPotential, Potential
from hullcast.models.sessions import CPU, open_session
from hullcast_training.data import (
    STRUCTURES_FILE,
    Split,
    held_out_compositions,
    read_structures,
    supported_elements,
)
from hullcast_training.potentials.candidates import Substitutions
from hullcast_training.potentials.labels import STUDENT_CUTOFF, dft_examples, label_shard
from hullcast_training.potentials.rounds import Round

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class LabelFolder:
    """Whatever it holds already is not made again. Rounds are numbered from 1."""

    data: Path
    checkpoints: Path
    rounds: Sequence[Round]
    shard_cells: int
    seed: int

    @cached_property
    def path(self) -> Path:
        """Only the same run on the same data resumes."""
        content = (self.data / STRUCTURES_FILE).read_bytes()
        data = hashlib.sha256(content).hexdigest()[:8]
        return self.checkpoints / f"potential-seed{self.seed}-{self.shard_cells}cells-{data}"

    def student_file(self, number: int) -> Path:
        return self.path / f"round{number}.onnx"

    def shards(self, number: int) -> list[Path]:
        count = self.rounds[number - 1].shards
        return [self.path / f"labels/round{number}-{index:04}.npz" for index in range(count)]

    def can_label(self, number: int) -> bool:
        student = self.rounds[number - 1].student
        return student is None or self.student_file(student).exists()

    def label(self, number: int, teacher: Potential, part: slice = slice(None)) -> None:
        """Each shard has a seed of its own, so order and restarts change nothing."""
        plan, student = self.rounds[number - 1], None
        if plan.student:
            session = open_session(self.student_file(plan.student), CPU)
            student = OnnxPotential(session, STUDENT_CUTOFF)
        for path in self.shards(number)[part]:
            if not path.exists():
                rng = np.random.default_rng([self.seed, *path.stem.encode()])
                examples = label_shard(
                    self._substitutions,
                    teacher,
                    student,
                    self.shard_cells,
                    plan.negligible_fall,
                    rng,
                )
                examples.write(path)
                logger.info("%s: %d frames", path.name, len(examples))

    def dft_labels(self, split: Split) -> Path:
        path = self.path / f"labels/dft-{split}.npz"
        if not path.exists():
            dft_examples(read_structures(self.data, split)).write(path)
        return path

    @cached_property
    def _substitutions(self) -> Substitutions:
        train = read_structures(self.data, "train")
        held_out = held_out_compositions(self.data)
        return Substitutions(train.materials, supported_elements(train), held_out)
