"""How `potential` is made: rounds of labelling by Nequix, each followed by more training."""

from collections.abc import Sequence
from typing import NamedTuple


class Round(NamedTuple):
    """New labels, and then training on all the labels so far."""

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


ROUNDS = (Round(24, None, 0, 4, 0.004, 0.0015, 0),)


def shortened(rounds: Sequence[Round], count: int | None, epochs: int | None) -> list[Round]:
    """The first `count` rounds, of `epochs` each. The learning rate still ends at zero."""
    kept = [plan._replace(epochs=epochs or plan.epochs) for plan in rounds[:count]]
    return [*kept[:-1], kept[-1]._replace(final_learning_rate=0.0)]
