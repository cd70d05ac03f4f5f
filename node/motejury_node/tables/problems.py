"""Errors that an option would settle."""

from motejury_node.errors import UserError


class NeedsOptionError(UserError):
    """`cause` stands apart, for tables that have no options, such as a nodes file."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause}; {self.remedy}"

    def at(self, place: str) -> "NeedsOptionError":
        return NeedsOptionError(f"{place}: {self.cause}", self.remedy)
