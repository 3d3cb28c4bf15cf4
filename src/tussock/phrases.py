"""Counts and lists as messages give them."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    """`1 region`, or `1,200 regions`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(names: Sequence[object], most: int = 12) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more
