"""Seeded strategies for the property tests."""

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=300,
    suppress_health_check=list(HealthCheck),
)


def soup(*words):
    """Some of these words, with a little noise between them."""
    return st.lists(st.sampled_from(words) | st.text(max_size=3), max_size=25).map("".join)


def mutations(*samples):
    """A sample with a few pieces cut out, or copied from elsewhere in it."""
    edit = st.tuples(st.integers(0, 9999), st.integers(1, 30), st.integers(0, 9999))
    return st.builds(_mutate, st.sampled_from(samples), st.lists(edit, max_size=3))


def _mutate(sample, edits):
    for place, length, source in edits:
        at = place % len(sample)
        start = source % len(sample)
        if start % 2:
            sample = sample[:at] + sample[start : start + length] + sample[at:]
        else:
            sample = sample[:at] + sample[at + length :] or " "
    return sample
