"""Looks at a run's copies of the stores between its tests, to see which test changed what."""

from heal_check.execution.databases import Databases
from heal_check.model.ids import TestId
from heal_check.runners.channel import Event
from heal_check.stores.reports import lines_of

_MAX_DESCRIBED = 20
"""Listing rows reads whole tables, so it is done for the first few leaking tests only."""


class LeakWatch:
    def __init__(self, stores: Databases) -> None:
        self._stores = stores
        self.tables: dict[TestId, list[str]] = {}
        """The tables that each test left changed for the next test to find."""
        self.rows: dict[TestId, list[str]] = {}
        """How those tables differed from the seed once the test was over."""

    def after(self, event: Event) -> None:
        tables = self._stores.changes(event["worker"])
        test = event["test"]
        if not tables or not test:  # With no test, it was set-up that several tests share.
            return
        self.tables[test] = sorted({*self.tables.get(test, ()), *tables})
        if len(self.rows) < _MAX_DESCRIBED:
            leaked = self._stores.leaked_rows()
            self.rows[test] = lines_of(each for each in leaked if each.subject in tables)
