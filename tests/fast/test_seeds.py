"""A command that shows an order dependence has the seed of a shuffled run only if it needs it."""

import pytest

from heal_check.context import Context
from heal_check.execution.recipes import Recipes
from heal_check.runners import runner

GO_OUTPUT = "-test.shuffle 7\nFAIL\texample.com/shop/cart\t0.1s\n"


@pytest.mark.parametrize(
    ("launcher", "shuffle", "output", "seed"),
    [
        (["jest"], "--randomize", "Tests: 1 failed\nSeed:        -7\n", "--seed=-7"),
        (
            ["vitest", "run"],
            "--sequence.shuffle",
            'Running tests with seed "7"',
            "--sequence.seed=7",
        ),
        (["go", "test"], "-shuffle=on", GO_OUTPUT, "-shuffle=7"),
    ],
)
def test_the_seed_is_kept_or_the_shuffle_dropped(empty, launcher, shuffle, output, seed):
    name = launcher[0]
    options = runner(name).pinned([shuffle], output, "cart")
    assert runner(name).pinned(options, output, "cart") == options
    assert runner(name).pinned([], "1 failed", "cart") == []

    runtime = {"runner": name, "folder": ".", "options": options}
    like = {"test": "cart::b", "argv": launcher, "launcher": len(launcher), "runtime": runtime}
    recipes = Recipes(Context(str(empty.path)), like, "")
    tests = ["cart::a", "cart::b"]
    assert seed in recipes.to_type(tests)
    in_source_order = recipes.to_type(tests, shuffled=False)
    assert seed not in in_source_order
    assert shuffle not in in_source_order
