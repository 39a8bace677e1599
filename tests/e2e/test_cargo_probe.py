"""What the probe for `cargo test` and nextest reports, and what it does to a run."""

import os
import subprocess

import pytest

from support import require
from support.codes import OK, UNCHANGED
from support.probes import SAVED_ERROR, probe

TEST = "shop/src/cart.rs::tests::adds"
OTHERS = {
    "shop/src/cart.rs::tests::opens": "passed",
    "shop/tests/api.rs::logs_in": "passed",
    "tax/src/lib.rs::taxes": "passed",
    "tax/src/rate_tests.rs::rounds": "passed",
}
CART = """
#[cfg(test)]
mod tests {
    #[test]
    fn adds() {
        std::fs::write(std::env::var("COUNTER").unwrap(), "x").unwrap();
        assert_eq!(price::ONE, 9);
    }

    #[test]
    fn opens() {}

    #[test]
    #[ignore]
    fn later() {
        panic!();
    }
}
"""
CARGO_FAILED = 101
NEXTEST_FAILED = 100
both = pytest.mark.parametrize("command", ["cargo test", "cargo nextest run"])


@pytest.fixture
def shop(empty):
    """A workspace. The toolchain is used directly, since rustup looks for it in HOME."""
    cargo = require("cargo")
    rustc = f"{os.path.dirname(cargo)}/rustc"
    toolchain = subprocess.check_output([rustc, "--print", "sysroot"], text=True).strip()
    nextest = os.path.dirname(require("cargo-nextest"))
    empty.env["PATH"] = f"{toolchain}/bin:{empty.env['PATH']}:{nextest}"
    empty.env["CARGO_NET_OFFLINE"] = "true"
    empty.write(".gitignore", "target\nCargo.lock\n")
    empty.write("Cargo.toml", '[workspace]\nresolver = "2"\nmembers = ["shop", "price", "tax"]\n')
    for name in ("shop", "price", "tax"):
        manifest = f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n'
        if name == "shop":
            manifest += '[dependencies]\nprice = { path = "../price" }\n'
        empty.write(f"{name}/Cargo.toml", manifest)
    empty.write("price/src/lib.rs", "pub const ONE: i32 = 1;\n")
    empty.write("tax/src/lib.rs", "mod rate;\n#[test]\nfn taxes() {}\n")
    empty.write("tax/src/rate.rs", '#[path = "rate_tests.rs"]\n#[cfg(test)]\nmod tests;\n')
    empty.write("tax/src/rate_tests.rs", "#[test]\nfn rounds() {}\n")
    empty.write("shop/src/lib.rs", "mod cart;\n")
    empty.write("shop/src/cart.rs", CART)
    empty.write("shop/tests/api.rs", "#[test]\nfn logs_in() {}\n")
    return empty


def ran(run):
    return {test: result for test, result in run.results.items() if result != "skipped"}


@both
def test_results_reach_holding_back_and_planning(shop, command):
    words = [*command.split(), "--no-fail-fast"]
    run = probe(shop, *words)
    assert ran(run) == {TEST: "failed", **OTHERS}, run.output
    outcome = run.outcomes[TEST]
    assert outcome.message.startswith("assertion `left == right` failed")
    assert outcome.frame == "shop/src/cart.rs:6: assert_eq!(price::ONE, 9);"
    assert outcome.position == (2,)
    assert outcome.reach.folders == {"shop", "shop/src", "shop/tests", "price", "price/src"}

    os.remove(shop.env["COUNTER"])
    run = probe(shop, *words, hold=[TEST])
    assert run.code == (NEXTEST_FAILED if "nextest" in command else CARGO_FAILED)
    assert SAVED_ERROR in run.output
    assert "1 failed" in run.output
    assert (ran(run), shop.executions) == (OTHERS, 0)
    assert [select["alone"] for select in run.selects] == [False]

    assert probe(shop, *words, "adds", watch=[TEST]).selects[0]["alone"]
    run = probe(shop, *words, tests=["tax/src/lib.rs::taxes"])
    assert (run.code, run.results) == (OK, {"tax/src/lib.rs::taxes": "passed"})


def test_the_whole_job(shop):
    command = "run", "--", "cargo", "test", "-q", "--", "--test-threads=1"
    shop.commit()
    shop.heal(*command, code=CARGO_FAILED)
    assert list(shop.streaks()) == [TEST]
    shop.edit("price/src/lib.rs", "= 1;", "= 1; // Again.")
    shop.heal(*command, code=UNCHANGED)
    shop.edit("price/src/lib.rs", "= 1;", "= 2;")
    shop.heal(*command, code=CARGO_FAILED)
    shop.heal("quarantine", "cart::tests::adds", "--reason", "prices are wrong")
    shop.heal(*command, code=OK)
    shop.edit("price/src/lib.rs", "= 2;", "= 9;")
    shop.heal("recheck", "--lift")
    assert shop.read("shop/src/cart.rs") == CART.lstrip()


def test_a_raw_identifier_is_named_as_its_file_and_its_marker_know_it(shop):
    shop.write("shop/src/lib.rs", "mod r#type;\n")
    shop.write("shop/src/type.rs", CART.replace("fn adds", "fn r#match"))
    shop.heal("run", "--", "cargo", "test", "-p", "shop", code=CARGO_FAILED)
    test = "shop/src/type.rs::tests::match"
    assert list(shop.streaks()) == [test]
    shop.edit("price/src/lib.rs", "= 1;", "= 9;")
    assert shop.heal("verify", test, "--json").json()["verdict"] == "passes"
