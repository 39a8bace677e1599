"""Moved to `project.detection`."""

from heal_check.stores.project.detection import in_failures as in_failures
from heal_check.stores.project.detection import in_project as in_project
