"""The recipes that just runs. Prerequisites become calls at the start of the body."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Sequence

from heal_check.agents.commands.tasks import (
    Task,
    exported,
    filled,
    nearest,
    read_call,
    recipe_lines,
    with_includes,
)

_JUSTFILES = ("justfile", "Justfile", ".justfile")
_JUST_IDLE = ("-s", "--show", "--summary", "--dump", "--evaluate")
_JUST_IMPORT = r"""(?m)^import\?? +["']([^"'\n]+)["'].*"""
_JUST_MODULE = r"""(?m)^mod\?? +([\w-]+)(?: +["']([^"'\n]+)["'])?"""
_JUST_RECIPE = r"""(?mx)
    ^@? (?P<name> [\w-]+) (?P<parameters> (?: [ ] (?: [^\n:"'] | "[^"\n]*" | '[^'\n]*' )* )? )
    :(?!=) (?P<needs> [^\n\#]*) .* \n
    (?P<body> (?: (?:[ \t].*)? \n )*)
"""


def just(arguments: Sequence[str], cwd: str) -> list[Task]:
    call = read_call(arguments, "-d --working-directory -f --justfile --shell --color")
    if call.values(*_JUST_IDLE):
        return []
    files = call.values("-f", "--justfile")
    folder, content = nearest(cwd, files or _JUSTFILES)
    content = with_includes(content, _JUST_IMPORT, folder)
    if in_a_module := _just_module(call.operands, content, folder):
        return [in_a_module]
    launcher = shlex.join(["just", *(f"--justfile={file}" for file in files)])
    aliases = dict(re.findall(r"(?m)^alias\s+([\w-]+)\s*:=\s*([\w-]+)", content))
    values = dict(re.findall(r"""(?m)^(\w+)\s*:=\s*["'](.*)["']""", content))
    recipes = {recipe["name"]: recipe for recipe in re.finditer(_JUST_RECIPE, content + "\n")}
    words = call.operands
    if not arguments:  # With options alone it does one of its many other jobs.
        words = list(recipes)[:1]
    found = []
    for word in words:
        name = aliases.get(word, word)
        recipe = recipes.get(name)
        if recipe is None:
            found.append(Task(name, "", folder))
            break
        body = filled(r"\{\{\s*(\w+)\s*}}", values, "\n".join(_just_lines(recipe, launcher)))
        found.append(Task(name, body, folder, exported(content)))
        if recipe["parameters"].strip():  # The other words are its arguments, and no recipes.
            break
    return found


def _just_module(words: Sequence[str], content: str, folder: str) -> Task | None:
    """`just api unit` and `just api::unit` call a recipe of another file, in that file's folder."""
    name, _, recipe = "".join(words[:1]).partition("::")
    modules = dict(re.findall(_JUST_MODULE, content))
    if name not in modules:
        return None
    start = modules[name] or name
    for file in (start, f"{start}.just", *(f"{start}/{end}" for end in ("mod.just", *_JUSTFILES))):
        path = os.path.join(folder, file)
        if os.path.isfile(path):
            inner, base = os.path.split(path)
            call = ["just", f"--justfile={base}", *filter(None, [recipe]), *words[1:]]
            return Task("", shlex.join(call), inner)
    return None


def _just_lines(recipe: re.Match[str], launcher: str) -> list[str]:
    needs = re.findall(r"[\w:-]+", re.sub(r"""["'].*?["']""", "", recipe["needs"]))
    lines = [f"{launcher} {need}" for need in needs]
    is_another_language = re.match(r"\s*#!(?!.*sh\b)", recipe["body"])
    if not is_another_language:
        lines += recipe_lines(recipe["body"])
    return lines
