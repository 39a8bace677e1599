"""Incidents: the tests of one run that fail for what is plainly one reason."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from heal_check.model.ids import TestId
from heal_check.model.streak import Streak


class Failure(NamedTuple):
    """Failures that have any of these in common, the test aside, are one incident."""

    test: TestId
    function: TestId
    signature: str
    services: Collection[str] = ()
    """The services whose refusal it failed on."""


def group(failures: Iterable[Failure]) -> list[list[TestId]]:
    """The incidents among one run's failures."""
    parents: dict[TestId, TestId] = {}

    def root(test: TestId) -> TestId:
        while parents[test] != test:
            parents[test] = parents[parents[test]]
            test = parents[test]
        return test

    first_with: dict[tuple[str, str], TestId] = {}
    for test, function, signature, services in failures:
        parents[test] = test
        traits = [("signature", signature), ("function", function)]
        traits += [("service", service) for service in services]
        for shared in traits:
            first = first_with.setdefault(shared, test)
            parents[root(test)] = root(first)
    incidents: dict[TestId, list[TestId]] = {}
    for test in parents:
        incidents.setdefault(root(test), []).append(test)
    return list(incidents.values())


def choose_leader(signatures: Mapping[TestId, str], streaks: Mapping[TestId, Streak]) -> TestId:
    """The test that an incident is named after, given the `signature_id` of each of its failures.

    It stays the same from run to run, also when only some of the tests run again.
    """
    for test, signature in signatures.items():
        if test not in streaks:
            continue
        earlier = leader(streaks[test])
        if earlier in signatures or streaks[test].failures[-1].get("signature_id") == signature:
            return earlier
    return min(signatures)


def leader(streak: Streak) -> TestId:
    """The leader of the incident in which a test last failed, which may be the test itself."""
    failures = streak.failures
    for entry in failures[::-1]:
        if entry.get("signature_id") != failures[-1].get("signature_id"):
            break
        if "incident" in entry:
            return entry["incident"]
    return streak.test


def by_leader(streaks: Iterable[Streak]) -> dict[TestId, list[Streak]]:
    incidents: dict[TestId, list[Streak]] = {}
    for streak in streaks:
        incidents.setdefault(leader(streak), []).append(streak)
    return incidents
