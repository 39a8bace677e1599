"""Blanks the tests that two versions of a file share, so that only the rest is parsed."""

import re
from collections import Counter
from itertools import pairwise


def trim_shared(
    old: bytes, new: bytes, *, split: bytes, test: bytes, risky: bytes
) -> tuple[bytes, bytes]:
    """Both versions, with blank lines in place of the top-level tests that are untouched.

    `split` finds where top-level definitions start. `test` matches those that are tests, and
    captures the name. A test is kept if it matches `risky`, and all are kept if anything else that
    changed does.
    """
    old_chunks = _chunks(old, split)
    new_chunks = _chunks(new, split)
    new_counts = Counter(new_chunks)
    shared = {chunk for chunk, count in Counter(old_chunks).items() if new_counts[chunk] == count}
    find_test = re.compile(test).search
    is_risky = re.compile(risky).search

    touched_names = set()
    for chunk in {*old_chunks, *new_chunks} - shared:
        match = find_test(chunk)
        if match:
            touched_names.add(match[1])
        elif is_risky(chunk):
            return old, new

    untouched = set()
    for chunk in shared:
        match = find_test(chunk)
        if match and match[1] not in touched_names and not is_risky(chunk):
            untouched.add(chunk)
    return _blanked(old_chunks, untouched), _blanked(new_chunks, untouched)


def _chunks(source: bytes, split: bytes) -> list[bytes]:
    cuts = [0, *(match.end() for match in re.finditer(split, source)), len(source)]
    return [source[start:end] for start, end in pairwise(cuts)]


def _blanked(chunks: list[bytes], untouched: set[bytes]) -> bytes:
    kept = []
    for chunk in chunks:
        if chunk in untouched:
            chunk = b"\n" * chunk.count(b"\n")
        kept.append(chunk)
    return b"".join(kept)
