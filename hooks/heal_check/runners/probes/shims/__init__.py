"""Probes for runners that load no plugin, so that heal stands in for their program."""
