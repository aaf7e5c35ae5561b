"""Errors for requests that cannot be fulfilled. Each message states the cause and the fix."""


class Refusal(Exception):
    """An expected error. Every interface shows its message to the user unchanged."""


class Invalid(Refusal):
    """The input is invalid."""


class Forbidden(Refusal):
    """The caller lacks permission for the operation."""


class NotFound(Refusal):
    """The input names something that does not exist."""


class Conflict(Refusal):
    """The input is valid, but the current state does not allow the operation."""


class TooLarge(Refusal):
    """The input exceeds a documented limit."""


class Unwritable(Refusal):
    """A write to disk failed."""


class UnreadableRecord(Refusal):
    """A stored record or setting has an unknown key, a missing key or an invalid value."""
