"""The agents' side of `heal init`, `heal uninstall` and `heal doctor`."""
