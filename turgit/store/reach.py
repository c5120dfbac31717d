"""How soon a write must reach the other clones."""

from enum import IntEnum


class Reach(IntEnum):
    """How soon other clones must hear of a write, once state is shared."""

    LATER = 0
    """With the next sync."""
    SOON = 1
    """With a short sync that may fail."""
    AROUND = 2
    """Like `SOON`, and with a short pull before the write."""
    FIRST = 3
    """The remote must accept the write before it counts."""
