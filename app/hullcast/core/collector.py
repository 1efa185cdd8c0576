"""Python's garbage collector, which walks every object whenever many have been made."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_collections() -> Iterator[None]:
    """For work that makes many objects which all stay alive, such as imports."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():
            # Makes them all old at once, or the next two collections would walk them anyway.
            gc.freeze()
            gc.unfreeze()
        if was_enabled:
            gc.enable()
