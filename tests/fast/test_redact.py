"""Secrets are hidden however they are spelled, and ordinary words are left alone."""

import base64
import html
import json
import shlex
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heal_check import cache, env_files
from heal_check.redact import HIDDEN, Redactor
from support.repo import wait_for

ENCODINGS = {
    "as it is": lambda value: value,
    "repr": repr,
    "repr beside both quotes": lambda value: repr(value + "'\""),
    "ascii": ascii,
    "bytes": lambda value: repr(value.encode()),
    "JSON": json.dumps,
    "JSON in UTF-8": lambda value: json.dumps(value, ensure_ascii=False),
    "JSON as Go writes it": lambda value: json.dumps(value).replace("&", "\\u0026"),
    "JSON as PHP writes it": lambda value: json.dumps(value).replace("/", "\\/"),
    "JSON in a repr": lambda value: repr(json.dumps(value)),
    "a repr in JSON in a repr": lambda value: repr(json.dumps(repr(value))),
    "percent-encoded": lambda value: quote(value, safe=""),
    "percent-encoded twice": lambda value: quote(quote(value, safe="")),
    "form-encoded": quote_plus,
    "HTML": html.escape,
    "HTML as Jinja writes it": lambda value: html.escape(value).replace("&#x27;", "&#39;"),
    "quoted for a shell": shlex.quote,
    "quoted for a shell, in a repr": lambda value: repr(shlex.quote(value)),
    "quoted for SQL": lambda value: value.replace("'", "''"),
}
HOLDERS = {
    "a variable": lambda value: {"API_TOKEN": value},
    "a URL's password": lambda value: {"SHOP": f"postgres://u:{quote(value, safe='')}@db/x"},
    "a URL's user": lambda value: {"SHOP": f"https://{quote(value, safe='')}@shop/x"},
    "a URL's query": lambda value: {"SHOP": f"postgres://db/x?password={quote(value, safe='')}"},
}
MIDDLES = st.text(st.sampled_from("\\'\"\n\t %&/+@:") | st.characters(codec="utf-8"), max_size=12)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(MIDDLES, st.sampled_from(sorted(HOLDERS)))
def test_no_encoding_of_a_secret_gets_through(middle, holder):
    secret = f"Zq1start{middle}Zq2finish"
    redact = Redactor(HOLDERS[holder](secret))
    for name, encode in ENCODINGS.items():
        shown = redact(f"before {encode(secret)} after")
        assert "Zq" not in shown, name
        assert shown.startswith("before ")
        assert shown.endswith(" after")


BASE64 = {
    "plain": base64.b64encode,
    "for URLs": base64.urlsafe_b64encode,
    "in lines": base64.encodebytes,
    "in lines in a repr": lambda data: repr(base64.encodebytes(data)).encode(),
    "percent-encoded": lambda data: quote(base64.b64encode(data), safe="").encode(),
}


@settings(max_examples=100, deadline=None, derandomize=True)
@given(MIDDLES, st.binary(max_size=70), st.binary(max_size=4))
def test_a_secret_is_hidden_wherever_it_stands_in_base64(middle, before, after):
    secret = f"Zq1start{middle}~~~???Zq2finish"
    redact = Redactor({"DB_PASSWORD": secret})
    for name, encode in BASE64.items():
        encoded = encode(before + secret.encode() + after).decode()
        shown = redact(encoded)
        assert HIDDEN in shown, name
        hidden_letters = len(encoded) - len(shown.replace(HIDDEN, ""))
        assert hidden_letters >= len(secret.encode()) * 4 // 3, name


def test_a_secret_that_is_stored_in_base64_is_hidden_when_decoded():
    redact = Redactor({"API_CREDENTIALS": base64.b64encode(b"shop:Zq1decoded").decode()})
    assert "Zq" not in redact("logging in as shop:Zq1decoded, with Zq1decoded")


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("DB_PASSWORD2", "Zq1 hidden"),
        ("APP_SECRETS", "Zq1 hidden"),
        ("BASIC_AUTH", "Zq1 hidden"),
        ("PASS", "Zq1 hidden"),
        ("KEY", "Zq1 hidden"),
        ("SHOP", "jdbc:oracle:thin:shop/Zq1+hidden@//db:1521/orders"),
        ("SHOP", 'jdbc:oracle:oci:shop/"Zq1 hidden"@orders'),
        ("SLACK_WEBHOOK_URL", "Zq1 hidden"),
        ("SHOP", "host=db password='Zq1 hidden' dbname=shop"),
        ("SHOP", 'Server=db;Pwd="Zq1 hidden";'),
        ("SHOP", "user:Zq1+hidden@tcp(db:3306)/shop"),
        ("SHOP", "amqp://a:Zq1%20hidden@one,amqp://b:Zq2other@two"),
    ],
)
def test_a_secret_is_found_under_other_names_and_in_other_addresses(variable, value):
    secret = "Zq1+hidden" if "+" in value else "Zq1 hidden"
    assert Redactor({variable: value})(f"denied: {secret}.") == f"denied: {HIDDEN}."


@pytest.mark.parametrize(
    "variable", ["PWD", "NEXT_AUTH_URL", "MAX_TOKENS", "GIT_AUTHOR", "BYPASS", "KEYMAP"]
)
def test_a_name_that_only_resembles_a_secrets_hides_nothing(variable):
    assert Redactor({variable: "/home/shop-1"})("in /home/shop-1") == "in /home/shop-1"


def test_a_basic_header_is_known_by_its_shape():
    header = "Basic " + base64.b64encode(b"shop:unknown").decode()
    assert Redactor({})(f"assert '{header}' == ''") == f"assert 'Basic {HIDDEN}' == ''"


def test_each_line_of_a_secret_is_hidden_behind_a_runners_prefix():
    redact = Redactor({"SIGNING_KEY": "Zq1first\nZq2second"})
    assert redact("E   Zq1first\nE   Zq2second") == f"E   {HIDDEN}\nE   {HIDDEN}"


def test_both_ends_of_a_secret_that_a_runner_cut_short_are_hidden():
    redact = Redactor({"TOKEN": "Zq1\\start-and-more-Zq2finish"})
    assert redact(r"'Zq1\\sta...Zq2finish'") == f"'{HIDDEN}...{HIDDEN}'"


@pytest.mark.parametrize(
    "shown",
    [
        "postgres://user:Zq-pass@db/shop",
        "https://Zq0123456789@git.example/shop",
        "https://Zq012345678901234567890:x-oauth-basic@git.example/shop",
        "Authorization: Bearer Zq0123456789",
        "jdbc:oracle:thin:shop/Zq-pass@db:1521:orders",
        "dial shop:Zq-pass@tcp(db:3306)/shop",
        "password=Zq-pass",
        '{"api_key": "Zq-pass"}',
        "hashed_password='$argon2id$m=65536,t=3$Zq-hash'",
        "--token Zq-pass",
        "ghp_Zq0123456789012345678",
        "-----BEGIN RSA PRIVATE KEY-----\nZq\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_an_unknown_credential_is_known_by_its_shape(shown):
    assert "Zq" not in Redactor({})(shown)


@pytest.mark.parametrize(
    "shown",
    [
        "connection to postgres failed for shop_user",
        "ssh://git@git.example/shop",
        "postgres://shop_user@db/shop",
        "https://a-long-host-name-with-1-digit.example:8443/users/@me",
        "jdbc:oracle:thin:@//db:1521/orders",
        "mysql://shop@tcp(db:3306)/shop",
        "assert token == expected",
        "basic authentication failed, see Basic examples",
        "aGVsbG8gdGhlcmU=",
    ],
)
def test_ordinary_text_stays(shown):
    variables = {"DB_PASSWORD": "postgres", "SHOP": "postgres://shop_user@db/shop"}
    assert Redactor(variables)(shown) == shown


def write(root, path, content="A=1\n"):
    (root / path).parent.mkdir(parents=True, exist_ok=True)
    (root / path).write_text(content)


def test_env_files_are_found_in_any_folder_of_the_projects_own(tmp_path):
    wanted = [".env", "deploy/prod.env", "apps/api/.env.local"]
    others = [".env.example", ".envrc", "node_modules/a/.env", "venv/pyvenv.cfg", "venv/lib/.env"]
    for path in wanted + others:
        write(tmp_path, path)
    assert env_files.read_all(str(tmp_path)) == {path: {"A": "1"} for path in wanted}


def test_an_env_file_that_is_new_since_the_folders_were_cached_is_found(tmp_path):
    write(tmp_path, ".heal/cache/other")
    write(tmp_path, "apps/api/main.py")

    def is_cached():
        """A folder that has only just changed is not."""
        assert env_files.find(str(tmp_path)) == []
        return "apps/api/" in (cache.load(f"{tmp_path}/.heal/cache/env-files") or {})

    wait_for(is_cached)
    write(tmp_path, "apps/api/.env", "STRIPE_SECRET=Zq1fromAFolder\n")
    assert Redactor({}, str(tmp_path))("Zq1fromAFolder") == HIDDEN
