"""The error of a file that cannot be read as source."""


class Unparsed(Exception):
    """A file is not valid in its language, or uses syntax newer than the parser."""

    def __init__(self, reason: str, line: int = 1) -> None:
        super().__init__(reason)
        self.line = line
