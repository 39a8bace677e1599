"""Tickets: one for each incident, written locally first and then sent to the project's tracker."""
