"""One line of `heal doctor`."""

from typing import NamedTuple


class Diagnosis(NamedTuple):
    subject: str
    ok: bool | None
    """None for something that is worth knowing, but is not broken."""
    detail: str
    mend: str = ""

    def to_json(self) -> dict[str, object]:
        return {"subject": self.subject, "ok": self.ok, "detail": self.detail, "mend": self.mend}

    def to_text(self) -> str:
        label = {True: "ok", False: "FAIL", None: "note"}[self.ok]
        line = f"{label:<5} {self.subject}: {self.detail}"
        return f"{line}\n      To mend: {self.mend}" if self.mend else line
