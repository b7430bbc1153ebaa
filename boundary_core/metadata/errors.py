"""The one error that reading a value can raise."""


class Unreadable(ValueError):
    """A value has no reading that can be relied on.

    The message is a clause such as "is not a date". The caller puts the field and the value before it.
    """
