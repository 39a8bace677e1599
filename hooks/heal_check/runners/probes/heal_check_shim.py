"""Starts a module of `shims`, which is named by the first argument, in heal's own interpreter."""

import sys
from importlib import import_module

INTERRUPTED = 130

if __name__ == "__main__":
    try:
        sys.exit(import_module(f"shims.{sys.argv[1]}").main(sys.argv[2:]))
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
