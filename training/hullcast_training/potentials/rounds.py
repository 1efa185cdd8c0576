"""How `potential` is made: rounds of labelling by Nequix, each followed by more training."""

from collections.abc import Sequence
from typing import NamedTuple


class Round(NamedTuple):
    """New labels, and then training on all the labels since the last fresh start."""

    shards: int
    # The earlier round whose network relaxes this round's cells before they are labelled. Where it
    # is not the last one, this round's labels can be made while the last round still trains.
    student: int | None
    # In eV/atom. The student stops once it expects to gain less than this.
    negligible_fall: float
    epochs: int
    peak_learning_rate: float
    final_learning_rate: float
    # The share of DFT's own cells that an epoch draws. They teach what real crystals look like, but
    # are mostly stable, so a network that ends on all of them puts new compounds too low.
    dft_share: float
    # Only the weights carry over. The earlier labels have been learnt many times by then, and
    # without them the epochs are shorter and go to the minima of better students.
    starts_afresh: bool = False


ROUNDS = (
    Round(24, None, 0, 3, 0.003, 0.0, 0),
    Round(2, None, 0, 2, 0.0025, 0.0025, 1),
    Round(1, 1, 0.003, 3, 0.0025, 0.0023, 1),
    Round(15, 2, 0.003, 3, 0.0023, 0.0021, 1),
    Round(22, 3, 0.003, 3, 0.0021, 0.0019, 1),
    Round(26, 4, 0.003, 3, 0.0016, 0.00115, 1),
    Round(30, 5, 0.002, 2, 0.00115, 0.0008, 1),
    Round(17, 6, 0.001, 2, 0.0008, 0.0007, 0.25),
    Round(80, 8, 0.001, 4, 0.0006, 0.00055, 0.25, starts_afresh=True),
    Round(23, 8, 0.001, 3, 0.00055, 0.00048, 0.25),
    Round(21, 9, 0.001, 2, 0.00048, 0.0004, 0.25),
    Round(17, 10, 0.001, 2, 0.0004, 0.00032, 0.25),
    Round(19, 11, 0.001, 5, 0.00032, 0.0, 0.25),
)


def shortened(rounds: Sequence[Round], count: int | None, epochs: int | None) -> list[Round]:
    """The first `count` rounds, of `epochs` each. The learning rate still ends at zero."""
    kept = [plan._replace(epochs=epochs or plan.epochs) for plan in rounds[:count]]
    return [*kept[:-1], kept[-1]._replace(final_learning_rate=0.0)]
