"""Moved to `project.frameworks`."""

from heal_check.stores.project.frameworks import django as django
from heal_check.stores.project.frameworks import prisma as prisma
