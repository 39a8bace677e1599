"""`make bench`. Each module beside this one names its groups of measurements in `GROUPS`."""

import importlib
import pkgutil
import sys
import tempfile
from pathlib import Path

from bench.harness import ROOT, Bench

sys.path.insert(0, str(ROOT / "tests"))  # For the servers.

groups = {}
for module in pkgutil.iter_modules([str(ROOT / "bench")]):
    if module.name not in ("__main__", "harness"):
        groups.update(importlib.import_module(f"bench.{module.name}").GROUPS)

if unknown := set(sys.argv[1:]) - groups.keys():
    sys.exit(f"bench: there is no {', '.join(unknown)}. Choose from: {', '.join(groups)}")
with tempfile.TemporaryDirectory() as folder:
    bench = Bench(Path(folder))
    print("| What | Against | Measured | Goal |\n|---|---|---|---|", flush=True)
    for name in sys.argv[1:] or groups:
        groups[name](bench)
