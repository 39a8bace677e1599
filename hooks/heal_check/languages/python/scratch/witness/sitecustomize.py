"""Starts the witness in every Python process, and then the `sitecustomize` that this one hides."""

import os
import sys
from importlib.machinery import PathFinder

if hasattr(sys, "addaudithook"):
    # By name, since this folder is not a package.
    __import__("heal_check_witness").move_search_path()

_others = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
_hidden = PathFinder.find_spec("sitecustomize", _others)
if _hidden is not None and _hidden.loader is not None:
    from importlib.util import module_from_spec

    sys.modules["sitecustomize"] = module_from_spec(_hidden)
    _hidden.loader.exec_module(sys.modules["sitecustomize"])
