"""What excuses a skip: a sound record, or a marker that cites an issue."""

import re

from heal_check.model import ids
from heal_check.model.source import Mark, Record, TestCase
from heal_check.policy.commit.facts import Reason, RecordChange

_LINK = (
    r"https?://\S+/(?:issues?|pulls?|merge_requests|discussions|browse|tickets?|bugs?|work_items"
    r"|show_bug\.cgi)\b\S*\d|\b\w*bugs?\.\w+/\d+"
)
_NUMBER = r"(?<!&)#0*[1-9]\d*\b|(?i:\b(?:issue|bug|bpo|gh|ticket)[ #-]?\d+\b)"
_COUNTED = r"(?i)\b(?:attempt|colou?r|example|item|line|row|run|step|try) #\d+"
"""A number that counts something else."""
# As in SHOP-123. A version goes on after the number, and a key seldom ends in a digit, as X86 does.
_KEY = r"(?<![\w-])([A-Z][A-Z0-9]*[A-Z])-(\d+)\b(?![.-]\w)"
_STANDARDS_AND_PRODUCTS = (
    "AARCH|AES|AMD|ANSI|ARM|ASCII|AVX|BERT|CLAUDE|COVID|CP|CRC|CUDA|ECMA|EPSG|FIPS|GCC|GEMINI|GMT"
    "|GPT|HTTP|IEC|IEEE|ISO|KOI|LATIN|LLAMA|MD|MPEG|PEP|PKCS|RFC|RSA|SHA|SSL|TLS|UCS|USB|UTC|UTF"
    "|WIN|WINDOWS|GB|GLM|IPV|JDK|NODE|PY|PYTHON|QWEN|RS|UBUNTU"
    "|BASE|BF|FLOAT|FP|INT|UINT"
)
# What a test needs or runs on is a product. What it is blocked on is an issue.
_BEFORE_A_PRODUCT = (
    r"(?i)\b(?:needs?|requires?|using|under|with|without|no"
    r"|(?<!blocked )(?<!depends )(?<!waiting )(?<!waits )on) (?:an? |the )?$"
)


def cites_issue(mark: Mark) -> bool:
    if re.search(f"{_LINK}|{_NUMBER}", re.sub(_COUNTED, "", mark.text)):
        return True
    return any(_is_ticket_key(match) for match in re.finditer(_KEY, mark.text))


def _is_ticket_key(match: re.Match[str]) -> bool:
    """Whether a word such as SHOP-7 names a ticket, as GPT-4 does not."""
    if re.fullmatch(_STANDARDS_AND_PRODUCTS, match[1]):
        return False
    is_like_a_version = len(match[2]) <= 2
    return not (is_like_a_version and re.search(_BEFORE_A_PRODUCT, match.string[: match.start()]))


def is_cited(test: TestCase) -> bool:
    return any(cites_issue(mark) for mark in test.marks if mark.kind in ("skip", "ci"))


def is_recorded(test: TestCase, record: Record) -> bool:
    """A record covers its declaration, and the subtests and inherited copies that link to it."""
    if record.marks == test.id:
        return True
    is_related = ids.covers(record.marks, test.id) or ids.title(record.marks) == ids.title(test.id)
    is_linked = any(record.path in mark.text for mark in test.marks)
    return is_related and is_linked and ids.place(record.marks) == ids.place(test.id)


def flaw(change: RecordChange) -> Reason | None:
    """Why a well-formed record does not count."""
    if change.is_new:
        if change.is_contradicted:
            return "unearned record"
        return None
    if change.earlier and _evidence(change.earlier) != _evidence(change.record):
        return "edited record"
    return None


def _evidence(record: Record) -> Record:
    """A record without what may be corrected by hand, as after a rename."""
    return record._replace(reason="", ticket="", test="", marks="")


def declaration(test: TestCase) -> tuple[object, ...]:
    """What the copies of a disabled method share, when subclasses inherit it with its marker."""
    return test.file, test.line, ids.title(test.id), test.disabled
