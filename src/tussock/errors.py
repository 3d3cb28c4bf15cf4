"""The errors that Tussock raises on purpose."""


class TussockError(Exception):
    """A failure with a message written for the user. The command exits with status 1."""


class InputError(TussockError, ValueError):
    """A problem with the input. The message names the file, the cause and the remedy.

    The command exits with status 2.
    """
