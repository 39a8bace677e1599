"""Points a command at the database that is meant for it, and keeps it off all others."""
