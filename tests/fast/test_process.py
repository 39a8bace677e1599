"""Supervising a command, and the copy of its output."""

import os
import resource
import sys

import pytest

from heal_check import system
from heal_check.redact import Redactor
from heal_check.runners.process import supervise
from heal_check.runners.transcript import KEEP_BYTES, Transcript


def transcript(*chunks):
    copy = Transcript()
    for stream, data in chunks:
        for start in range(0, len(data), 4096):
            copy.add(stream, data[start : start + 4096])
    return copy.parts()


def test_one_stream_never_lands_inside_a_line_of_the_other():
    parts = transcript((1, b"one\ntw"), (2, b"warning\n"), (1, b"o\nthree"), (2, b"last"))
    assert parts == [(1, "one\n"), (2, "warning\n"), (1, "two\nthree\n"), (2, "last")]


def test_much_output_loses_whole_lines_from_its_middle():
    ((_, kept),) = transcript((1, b"first\n" + b"a whole line\n" * 300_000 + b"last\n"))
    lines = kept.splitlines()
    (note,) = set(lines) - {"first", "a whole line", "last"}
    assert (lines[0], lines[-1]) == ("first", "last")
    assert "bytes left out" in note
    assert len(kept) < 2.1 * KEEP_BYTES


def test_one_long_line_keeps_both_ends_and_no_half_of_a_secret():
    secret = "Zq-0123456789-abcdefghij"
    ((_, kept),) = transcript((1, b"FIRST" + secret.encode() * 150_000 + b"LAST\n"))
    assert kept.startswith("FIRST")
    assert kept.endswith("LAST\n")
    left = Redactor({"TOKEN": secret})(kept).replace("[redacted]", "")
    head, note, tail = left.splitlines()
    assert "bytes left out" in note
    assert len(head.removeprefix("FIRST").strip(".")) < 4
    assert len(tail.removesuffix("LAST").strip(".")) < 4


def test_output_is_echoed_and_kept_by_stream(tmp_path):
    with open(tmp_path / "out", "w") as out, open(tmp_path / "err", "w") as err:
        command = ["sh", "-c", "echo result; echo warning >&2; exit 3"]
        finished = supervise(command, os.environ, echo=(out.fileno(), err.fileno()))
    assert finished.code == 3
    assert sorted(finished.parts) == [(1, "result\n"), (2, "warning\n")]
    assert (tmp_path / "out").read_text() == "result\n"
    assert (tmp_path / "err").read_text() == "warning\n"


@pytest.fixture
def many_open_files():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 2048), limits[1]))
    descriptors = [os.open(os.devnull, os.O_RDONLY) for _ in range(1100)]
    yield
    system.close(*descriptors)
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_over_1024_open_files(many_open_files):
    data = b"x" * 500_000
    assert system.capture(["cat"], os.environ, data) == (0, data, b"")
    assert supervise([sys.executable, "-Sc", "print(1)"], os.environ, echo=None).output == "1\n"


def test_a_program_that_reads_none_of_its_input():
    assert system.capture(["true"], os.environ, b"x" * 500_000) == (0, b"", b"")
