"""`heal init`, `heal env`, `heal doctor` and `heal uninstall`."""
