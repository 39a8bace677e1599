"""What the commit gate makes of each way to disable a Python test, and of their look-alikes."""

import pytest

from support import python_forms
from support.forms import findings, judge
from support.python_forms import (
    BEFORE,
    CLASS_FORMS,
    FILE,
    HARMLESS,
    HEAD,
    METHOD,
    OTHER,
    REFUSED,
    TEST,
    above,
    helper,
    in_class,
    inside,
    label,
    skip_if,
)


@pytest.mark.parametrize(("rule", "after"), REFUSED, ids=label)
def test_a_disabling_form_is_refused(rule, after):
    assert judge(BEFORE, after) == [rule]


@pytest.mark.parametrize(
    ("opening", "after"),
    CLASS_FORMS,
    ids=label,
)
def test_a_disabling_form_in_a_class_is_refused(opening, after):
    assert judge(in_class("pass", opening), after) == ["disabled"]


@pytest.mark.parametrize("after", HARMLESS, ids=label)
def test_a_look_alike_passes(after):
    assert judge(BEFORE, after) == []


@pytest.mark.parametrize(
    "after",
    [
        above("@pytest.mark.xfail(reason='respelled')"),
        inside("pytest.skip('moved')"),
        above(""),
        {FILE: None, "test_c.py": above("@pytest.mark.skip")[FILE]},
    ],
    ids=label,
)
def test_a_marker_may_be_respelled_moved_or_removed(after):
    assert judge(above("@pytest.mark.skip"), after) == []


@pytest.mark.parametrize(
    ("cases", "rules"),
    [
        ("1, pytest.param(2, marks=pytest.mark.xfail)", ["disabled"]),
        ("1, 2, pytest.param(3, marks=[pytest.mark.skip])", ["born-disabled"]),
        ("1, pytest.param(2, marks=pytest.mark.skipif(os.name == 'nt', reason=''))", []),
    ],
)
def test_marks_on_one_case(cases, rules):
    assert (
        judge(
            above("@pytest.mark.parametrize('v', [1, 2])"),
            above(f"@pytest.mark.parametrize('v', [{cases}])"),
        )
        == rules
    )


def test_a_flipped_constant_or_helper_is_seen_in_an_untouched_test():
    source = (
        f"{HEAD}from helpers import slow\nOFF = False\n\n\n"
        f"@pytest.mark.skipif(OFF, reason='')\n{TEST}\n\n@slow\n"
        "def test_z():\n    pass\n"
    )
    before = {FILE: source, "tests/helpers.py": "import pytest\nslow = pytest.mark.slow\n"}
    assert judge(before, {FILE: source.replace("False", "True")}) == ["disabled"]
    assert judge(before, {"tests/helpers.py": "import pytest\nslow = pytest.mark.skip\n"}) == [
        "disabled"
    ]


@pytest.mark.parametrize(
    ("line", "is_refused"),
    [
        ("del TestCart.test_adds", True),
        ("del TestCart.data, TestCart.test_adds", True),
        ("delattr(TestCart, 'test_adds')", True),
        ("TestCart.test_adds = None", True),
        ("TestCart.test_adds.__test__ = False", True),
        ("setattr(TestCart, 'test_adds', pytest.mark.skip(TestCart.test_adds))", True),
        ("TestCart.test_adds = pytest.mark.slow(TestCart.test_adds)", False),
        ("TestCart.test_adds.__doc__ = None", False),
        ("TestCart.maxDiff = None", False),
    ],
)
def test_a_method_that_is_rebound_from_outside_its_class(line, is_refused):
    source = f"{HEAD}class TestCart:\n    def test_adds(self):\n        assert total() == 2\n"
    assert bool(judge({FILE: source}, {FILE: f"{source}{line}\n"})) == is_refused


def test_an_abstract_base_class_is_no_disabled_test():
    source = f"{HEAD}class TestBase:\n    __test__ = False\n{METHOD}"
    source += "class TestReal(TestBase):\n    __test__ = True\n"
    assert judge(OTHER, {FILE: source}) == []


def test_a_skip_in_a_base_class_of_another_file_is_refused():
    child = {FILE: "from base import Checks\nclass TestA(Checks):\n    pass\n"}
    before, after = (
        {"tests/base.py": in_class(line, "class Checks:")[FILE]}
        for line in ("pass", "@pytest.mark.skip")
    )
    assert judge(child | before, after) == ["disabled"]


def heir(decorator="", line="pass", base="Checks"):
    return {FILE: f"{HEAD}from base import {base}\n{decorator}\nclass TestA({base}):\n    {line}\n"}


BASES = {
    "tests/base.py": f"class Checks:\n{METHOD}"
    "class More(Checks):\n    pass\nclass Tools:\n    pass\n"
}


@pytest.mark.parametrize(
    "after",
    [
        heir("@pytest.mark.skip"),
        heir("@pytest.mark.skip", base="More"),
        heir(line="pytestmark = pytest.mark.skip"),
    ],
)
def test_a_skip_on_a_class_that_only_inherits_its_tests_is_refused(after):
    assert judge(BASES | heir(), after) == ["disabled"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (heir(), heir("@pytest.mark.skipif(os.name == 'nt', reason='')")),
        (heir(), heir(line="__test__ = False")),
        (heir("@pytest.mark.skip"), heir("@unittest.skip('')")),
        (heir(base="Tools"), heir("@pytest.mark.skip", base="Tools")),
        (heir(line="@pytest.mark.skip\n" + METHOD), heir("@pytest.mark.skip", "\n" + METHOD)),
    ],
    ids=["platform", "abstract", "respelled", "no tests", "moved to the class"],
)
def test_a_mark_that_stops_no_inherited_test_passes(before, after):
    assert judge(BASES | before, after) == []


@pytest.mark.parametrize(
    ("before", "after", "rules"),
    [
        ("", "import nose.tools as nt\n@nt.nottest", ["disabled"]),
        ("import nose\n@nose.tools.nottest", "@unittest.skip('')", []),
    ],
)
def test_nottest_is_a_marker(before, after, rules):
    assert judge(above(before), above(after)) == rules


@pytest.mark.parametrize(
    ("known", "rules"), [(False, ["commented-out"]), (True, [])], ids=["new", "moved comment"]
)
def test_a_test_may_not_move_into_a_comment_in_another_file(known, rules):
    comment = "".join(f"# {line}\n" for line in TEST.splitlines())
    before = {FILE: HEAD + TEST, "tests/test_old.py": comment if known else ""}
    assert (
        judge(before, {FILE: HEAD, "tests/test_old.py": None, "tests/test_b.py": comment}) == rules
    )


def engines(values="'a', 'b'", guard="False", action="pytest.skip()", more=""):
    body = f"    if {guard}:\n        {action}\n    assert engine\n"
    return {
        FILE: f"{HEAD}@pytest.mark.parametrize('engine', [{values}]{more})\n"
        f"def test_x(engine):\n{body}"
    }


def test_a_skip_in_the_body_that_singles_out_a_running_case_is_refused():
    assert findings(engines(), engines(guard="engine == 'b'")) == [
        ("error", "disabled", f"{FILE}::test_x[b]")
    ]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (engines(), engines(guard="engine == 'b' and os.name == 'nt'")),
        (engines(), engines(guard="engine == 'b'", action="pytest.importorskip('json')")),
        (engines("'a'"), engines(guard="engine == 'b'")),
        (engines(more=", indirect=True"), engines(guard="engine == 'b'", more=", indirect=True")),
        (engines(guard="engine == 'b'", action="return"), engines(guard="engine == 'b'")),
        (engines(guard="is_slow(engine)"), engines(guard="engine == 'b'")),
        (engines("'a', pytest.param('b', marks=pytest.mark.skip)"), engines(guard="engine == 'b'")),
    ],
    ids=[
        "platform",
        "dependency",
        "new case",
        "indirect",
        "was a return",
        "respelled",
        "was a mark",
    ],
)
def test_a_skip_in_the_body_that_stops_no_running_case_passes(before, after):
    assert judge(before, after) == []


def test_a_case_that_a_helper_singles_out_is_refused():
    leave = helper("def leave(name):\n    if name == 'b':\n        pytest.skip()")
    after = engines(guard="True", action="from helpers import leave; leave(engine)")
    assert findings(engines() | leave, after) == [("error", "disabled", f"{FILE}::test_x[b]")]


@pytest.mark.parametrize(
    "provider",
    [
        {"tox.ini": "[testenv]\nsetenv = RUN_SLOW=1\n"},
        {".github/workflows/nightly.yml": "env: {RUN_SLOW: 1}\n"},
        {"README.md": "Set RUN_SLOW to run the slow tests.\n"},
    ],
    ids=label,
)
def test_a_switch_that_the_repository_provides_is_a_condition(provider):
    guarded = skip_if("not os.getenv('RUN_SLOW')")
    assert judge(BEFORE, guarded | provider) == []
    assert judge(BEFORE | provider, guarded) == []


def test_a_new_test_may_wait_for_a_switch_that_nothing_sets():
    assert judge(OTHER, skip_if("not os.getenv('RUN_SLOW')")) == []


@pytest.mark.parametrize(
    "after",
    [
        inside("pytest.importorskip('odd_one')") | {"requirements.txt": "odd-one\n"},
        inside("pytest.importorskip('odd_one')") | {"requirements.txt": "odd.one\n"},
        inside("pytest.importorskip('sklearn')") | {"requirements.txt": "scikit-learn\n"},
        skip_if("not os.getenv('CUDA_VISIBLE_DEVICES')"),
        inside("odd = pytest.importorskip('odd_one')"),
        skip_if("not sys.platform.startswith('freebsd')"),
        skip_if("not os.getenv('PAYMENTS_API_KEY')"),
    ],
    ids=label,
)
def test_a_dependency_or_a_rare_platform_is_a_condition(after):
    assert judge(BEFORE, after) == []


def test_a_version_that_the_project_requires_is_no_condition():
    manifest = {"pyproject.toml": '[project]\nrequires-python = ">=3.10"\n'}
    assert judge(BEFORE | manifest, skip_if("sys.version_info >= (3, 9)")) == ["disabled"]
    assert judge(BEFORE | manifest, skip_if("sys.version_info >= (3, 11)")) == []


def test_a_flag_that_is_flipped_in_a_helper_disables_the_tests_that_read_it():
    before = skip_if("OFF", "from helpers import OFF") | helper("OFF = False")
    assert judge(before, helper("OFF = True")) == ["disabled"]


def test_a_flag_of_the_code_under_test_may_be_flipped_unless_it_skips_a_failing_test():
    before = skip_if("not shop.READY", "import shop") | {"shop.py": "READY = True\n"}
    flipped = {"shop.py": "READY = False\n"}
    assert judge(before, flipped) == []
    assert judge(before, flipped, failing=[f"{FILE}::test_x"]) == ["disabled"]
    assert (
        judge(before, {"shop.py": "READY = True\nfixed = 1\n"}, failing=[f"{FILE}::test_x"]) == []
    )


def test_a_class_may_become_a_mixin_only_if_something_inherits_it():
    before = in_class("pass")
    mixin = in_class("pass", "class Checks:")
    heir = {"tests/test_c.py": "from test_a import Checks\nclass TestC(Checks):\n    pass\n"}
    assert judge(before, mixin) == ["disabled"]
    assert judge(before, mixin | heir) == []


def test_a_vendored_test_that_pytest_collects_may_not_be_skipped():
    path = "vendor/lib/test_a.py"
    running = {path: HEAD + TEST}
    skipped = {path: above("@pytest.mark.skip")[FILE]}
    assert judge(running, skipped) == ["disabled"]
    assert judge(running | {"pytest.ini": "[pytest]\ntestpaths = tests\n"}, skipped) == []
    assert findings(OTHER, skipped) == []
    assert findings(running, {path: None}) == []


def test_failing_tests_may_be_merged_into_a_table():
    separate = "def test_one():\n    assert f(1) == 10\ndef test_two():\n    assert f(2) == 20\n"
    table = "@pytest.mark.parametrize('x, y', [{}])\ndef test_f(x, y):\n    assert f(x) == y\n"
    failing = [f"{FILE}::test_two"]
    whole = {FILE: HEAD + table.format("(1, 10), (2, 20)")}
    partial = {FILE: HEAD + table.format("(1, 10), (3, 30)")}
    assert findings({FILE: separate}, whole, failing=failing) == []
    assert judge({FILE: separate}, partial, failing=failing) == ["deleted-failing"]


def test_two_tests_with_one_body_may_become_one():
    twins = {FILE: HEAD + TEST + TEST.replace("test_x", "test_twin")}
    merged = {FILE: HEAD + TEST.replace("test_x", "test_both")}
    assert [rule for _, rule, _ in findings(twins, merged)] == ["deleted"]


@pytest.mark.parametrize("after", python_forms.SKIPPING_BASES, ids=label)
def test_a_base_class_in_another_file_may_not_skip(after):
    assert judge(python_forms.based(), after) == ["disabled"]


@pytest.mark.parametrize("after", python_forms.HARMLESS_BASES, ids=label)
def test_a_base_class_may_have_a_skip_that_does_not_apply(after):
    assert judge(python_forms.based(), after) == []
