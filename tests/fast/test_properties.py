"""Seeded fuzzing of the parsers that heal has of its own."""

import json
import runpy
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heal_check import languages, text
from heal_check.agents.commands import shell, testing
from heal_check.changes.semantic import normal_form
from heal_check.config import schema
from heal_check.errors import HealError
from heal_check.git import objects
from heal_check.ledger import lines, records, streaks
from heal_check.redact import Redactor
from heal_check.runners import commands
from heal_check.stores import urls
from support import ROOT
from support.forms import project
from support.fuzzing import mutations, seeded, soup


@cache
def sample_files(language):
    """Every file in the tables of a language's markers, each with its name."""
    tables = runpy.run_path(str(ROOT / f"tests/fast/test_{language}_markers.py"))
    changes = [*tables["HARMLESS"], *tables.get("DISABLING", ())]
    changes += [files for _, files in tables.get("REFUSED", ())]
    return tables["FILE"], [item for files in changes for item in files.items() if item[1]]


@pytest.mark.parametrize("language", [language.name for language in languages.LANGUAGES])
@settings(seeded, max_examples=1500)
@given(data=st.data())
def test_scanners_and_normal_forms_survive_damaged_files(language, data):
    file, samples = sample_files(language)
    name, content = data.draw(st.sampled_from(samples))
    files = {file: next(source for path, source in samples if path == file)}
    files[name] = data.draw(mutations(content))
    damaged = files[name].encode()
    assert normal_form(name, damaged) == normal_form(name, damaged)
    try:
        tests = project(files).tests(file)
    except languages.Unparsed:
        return
    assert len({test.id for test in tests}) == len(tests)
    for start, end, _ in (mark.edit for test in tests for mark in test.marks if mark.edit):
        assert 0 <= start <= end <= len(files[file].encode())


@seeded
@given(
    soup(
        "pytest ",
        "uv run ",
        "bash -c ",
        "'",
        '"',
        " && ",
        "$(",
        ")",
        "<<E\n",
        "-k",
        "--",
        "=",
        " ",
        "\\",
        "timeout ",
        "go test ",
    )
)
def test_command_parsers_survive_anything(line):
    for simple in shell.commands(line, "/nowhere"):
        if list(testing.test_runs(simple)):
            assert 0 <= testing.gate_offset(simple) <= len(line.encode(errors="replace"))
    known = commands.recognise(line.split() or ["x"])
    assert known is None or known.launcher == line.split()[: len(known.launcher)]


@seeded
@given(soup("user", ":", "@", "host", ":5432", "/", "db", "?", "dbname=", "&", "#", "%2F", ","))
def test_a_rewritten_url_names_the_new_database_on_the_same_server(rest):
    url = urls.ServerUrl.parse(f"postgresql://{rest}")
    again = urls.ServerUrl.parse(url.at("clone"))
    assert (again.database, again.server) == ("clone", url.server)


@seeded
@given(st.data())
def test_stored_formats_give_a_value_or_a_clear_error(data):
    folder = ROOT / "tests/fixtures/formats/v1"
    log = data.draw(mutations(*(folder / "attempts.jsonl").read_text().splitlines()))
    if not isinstance(entry := lines.parse(log.encode()), str):
        streaks.apply({}, entry, 8)
        assert json.loads(lines.dump(entry))["kind"] == entry["kind"]
    for name, parse in (
        ("record.md", lambda raw: records.parse("r.md", raw)),
        ("heal.toml", lambda raw: schema.parse(("heal.toml", raw))),
    ):
        try:
            parse(data.draw(mutations((folder / name).read_text())).encode())
        except HealError as error:
            assert name[-3:] in str(error)


@seeded
@given(
    st.dictionaries(
        st.text(st.characters(exclude_characters="/\0", codec="utf-8"), min_size=1),
        st.sampled_from(["40000", "100644"]),
    )
)
def test_trees_round_trip(modes):
    entries = {name: (mode, "00" * 20) for name, mode in modes.items()}
    assert objects.parse_tree(objects.format_tree(entries), 20) == entries


@seeded
@given(soup("\x1b[31m", "\x1b]0;", "```", "\n", "\r", "\x07", "s3cret-value"))
def test_untrusted_text_stays_text(content):
    assert text.line(content).isprintable() or not any(
        ord(character) < 32 for character in text.line(content)
    )
    fence, *inside, closing = text.fenced(content).split("\n")
    assert fence.removesuffix("text") == closing
    assert not any(closing in row for row in inside)
    assert "s3cret-value" not in Redactor({"API_KEY": "s3cret-value"})(content)
