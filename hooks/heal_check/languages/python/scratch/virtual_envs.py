"""A stand-in for a virtual environment.

It sees every package of the real one, and whatever is installed into it stays in it. So a Makefile
that runs `pip install -e .` in a scratch folder cannot point the real environment there.
"""

import os
from glob import glob

from heal_check import system

_MAX_SCRIPT = 64 << 10


def is_environment(folder: str) -> bool:
    return os.path.isfile(f"{folder}/pyvenv.cfg")


def imitate(real: str, copy: str, witness_folder: str) -> None:
    os.makedirs(f"{copy}/bin")
    system.write_file(f"{copy}/pyvenv.cfg", system.read_file(f"{real}/pyvenv.cfg") or b"")
    for name in system.list_folder(f"{real}/bin"):
        _imitate_program(real, copy, name)
    for site in glob("lib/*/site-packages", root_dir=real):
        # The witness is started from here too, for processes that get an empty environment.
        start = (
            f"import site, sys; site.addsitedir({f'{real}/{site}'!a}); "
            f"sys.path.append({witness_folder!a}); import heal_check_witness\n"
        )
        system.write_file(f"{copy}/{site}/heal-check.pth", start.encode())
    if os.path.islink(f"{real}/lib64"):
        os.symlink("lib", f"{copy}/lib64")
    for name in system.list_folder(real):
        if not os.path.lexists(f"{copy}/{name}"):
            _imitate_entry(f"{real}/{name}", f"{copy}/{name}")


def _imitate_program(real: str, copy: str, name: str) -> None:
    """A script names its environment's interpreter, so it is written again for the stand-in."""
    source = f"{real}/bin/{name}"
    target = f"{copy}/bin/{name}"
    is_small_file = os.path.isfile(source) and os.path.getsize(source) <= _MAX_SCRIPT
    content = system.read_file(source) if is_small_file and not os.path.islink(source) else None
    if content is None or b"\0" in content:
        os.symlink(os.path.realpath(source), target)
        return
    with open(target, "wb") as file:
        file.write(content.replace(os.fsencode(real), os.fsencode(copy)))
    os.chmod(target, os.stat(source).st_mode & 0o777)


def _imitate_entry(source: str, target: str) -> None:
    if os.path.isfile(source):
        # Such as the stamp by which a Makefile knows that the environment is up to date.
        system.write_file(target, system.read_file(source) or b"")
    else:
        os.symlink(source, target)
