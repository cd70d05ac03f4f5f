"""The refusals that a caller may want to tell from other bad input."""

from motejury_node.errors import UserError


class TooFewRowsError(UserError):
    """The method cannot say anything about so few usable rows."""


class MissingExtraError(UserError):
    """The method needs a library from the `outliers` extra."""
