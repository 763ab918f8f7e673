"""Failures that a user can act on. Commands print the message alone, with no traceback."""

# What Python raises when a parsed file is not of the shape that its reader expects.
MALFORMED = (AttributeError, LookupError, RuntimeError, TypeError, ValueError)


class IrispoleError(Exception):
    """The work could not be finished."""

    exit_status = 1


class UsageError(IrispoleError):
    """A command's arguments, configuration or models are wrong, so no work was started."""

    exit_status = 2


class UnreadableError(IrispoleError):
    """One input could not be read. The others still can."""
