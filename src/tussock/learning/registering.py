"""Names for users' own methods, which last as long as the Python process."""

import re

from tussock.errors import InputError
from tussock.learning.catalogue import FAMILIES, REGISTERED, Family


def register_method(name: str, module: str, summary: str, *, timed: bool) -> None:
    """Registering a name again replaces its method, as running a notebook's cell again should."""
    taken = any(name in family.names for family in FAMILIES)
    if taken or not re.fullmatch("[a-z][a-z0-9_-]{0,63}", name):
        raise InputError(
            f"{name!r} cannot name a method. Use small letters, digits, - and _, and none of the "
            "names that Tussock has."
        )
    REGISTERED[name] = Family(module, (name,), summary, timed=timed)
