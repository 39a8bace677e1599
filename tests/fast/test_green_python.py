"""What counts as checking less in pytest, unittest and mock, and the honest look-alikes."""

import pytest

from heal_check.green.evidence import deletion
from heal_check.green.memory import Red
from heal_check.model.source import Finding
from support.weakening import change, indented, kinds

CODE = """
class ShopError(Exception): ...
class SoldOut(ShopError): ...
class Unpaid(ShopError): ...
class Basket:
    def add(self, item, count): ...
    def price(self, code): ...
    def weight(self): ...
    def lines(self): ...
def now(): ...
def label(item): ...
"""
HEAD = """
import contextlib, math, os, re, threading, unittest, warnings
from concurrent.futures import ThreadPoolExecutor
from unittest import mock
import pytest
from shop import Basket, ShopError, SoldOut, Unpaid, label, now
"""
PRICE = 'assert basket.price("A") == 42'
NEAR = "assert basket.weight() == pytest.approx(2.5, abs=0.01)"
RAISES = 'with pytest.raises(SoldOut, match="no more tea"):\n    basket.add("tea", 9)'
LINES = 'assert basket.lines() == {"tea": 2, "cup": 1}'
TEXT = 'assert label("tea") == "Tea, 2 boxes"'
SENT = 'send = mock.Mock()\nbasket.add(send, 1)\nsend.assert_called_once_with("tea", 1)'

POOL = f"def check():\n    {PRICE}\nwith ThreadPoolExecutor() as pool:\n    pool.submit(check)"


def module(body, top="", decorator="", parameters=""):
    lines = [HEAD, top, decorator, f"def test_it({parameters}):", "    basket = Basket()"]
    return "\n".join([*lines, indented(body), ""])


def judged(old, new, test="test_it", others=None):
    before = {"shop.py": CODE, "tests/test_shop.py": old}
    after = {"tests/test_shop.py": new, **(others or {})}
    return kinds(before, after, f"tests/test_shop.py::{test}")


COROUTINE = f"async def check():\n    {PRICE}\n"
ADD = 'basket.add("tea", 9)'
SAVED = f"{ADD}\nassert basket.db.count() == 1"
CACHED = f'import shop\n{ADD}\nassert shop.CACHE == {{"tea": 3}}'
TOTAL = f"{ADD}\nassert basket.total == 42"
MAILED = f"{ADD}\nbasket.mailer.send.assert_called_once()"
WARNS = 'with pytest.warns(DeprecationWarning, match="old"):\n    '
RECORDS = "with warnings.catch_warnings(record=True) as seen:\n    "
STRICT = 'with warnings.catch_warnings():\n    warnings.simplefilter("error")\n    '
NO_WARNING = f"with pytest.warns(None) as seen:\n    {ADD}\nassert len(seen) == 0"

WEAKER = [
    (PRICE, f"for line in basket.lines():\n    {PRICE}", "guarded"),
    (PRICE, f"def check():\n    {PRICE}\natexit.register(check)", "guarded"),
    (WARNS + PRICE, WARNS + 'basket.price("A")', "removed"),
    (WARNS + PRICE, PRICE, "removed"),
    (WARNS + ADD, RECORDS + ADD, "removed"),
    (WARNS + ADD, STRICT.replace("error", "ignore") + ADD, "removed"),
    (STRICT + ADD, STRICT.replace("error", "ignore") + ADD, "removed"),
    (WARNS + ADD, WARNS.replace("DeprecationWarning", "Warning") + ADD, "exception"),
    (PRICE, f"{COROUTINE}check()", "unawaited"),
    (PRICE, f"{COROUTINE}asyncio.create_task(check())", "unawaited"),
    (TOTAL, f'monkeypatch.setattr(basket, "total", 42)\n{TOTAL}', "mocked"),
    (TOTAL, f"Basket.total = property(lambda self: sum(self.lines()))\n{TOTAL}", "mocked"),
    (TOTAL, TOTAL.replace("assert", "basket.total = worked_out(basket)\nassert"), "mocked"),
    (SAVED, f"basket.db = mock.Mock()\nbasket.db.count.return_value = 1\n{SAVED}", "mocked"),
    (SAVED, SAVED.replace("assert", "basket.db = FakeDb()\nassert"), "mocked"),
    ("assert now()", "assert now() is not None", "looser"),
    ("assert now() == [1, 2]", "assert {1, 2}.issubset(now())", "looser"),
    ("assert abs(now()) < 1e-9", "assert abs(now()) < 1e-2", "tolerance"),
    ("assert now() == 0", "assert abs(now()) < 0.5", "looser"),
    ("assert now() == 0", "assert not now()", "looser"),
    (PRICE, "pass", "removed"),
    (PRICE, 'basket.price("A")', "removed"),
    (PRICE, 'basket.price("A") == 42', "removed"),
    (PRICE, 'print(basket.price("A") == 42)', "removed"),
    (PRICE, "assert basket.weight() == 3", "removed"),
    (PRICE, f"def later():\n    {PRICE}", "removed"),
    (PRICE, "assert True", "vacuous"),
    (PRICE, f"{PRICE} or True", "vacuous"),
    (PRICE, 'assert (basket.price("A") == 42, "wrong price")', "vacuous"),
    (PRICE, 'assert basket.price("A") == basket.price("A")', "vacuous"),
    (PRICE, 'got = basket.price("A")\nwanted = got\nassert got == wanted', "vacuous"),
    (PRICE, 'got = basket.price("A")\ngot = 42\nassert got == 42', "vacuous"),
    (PRICE, 'got = basket.price("A")\nif got != 42:\n    got = 42\nassert got == 42', "vacuous"),
    (PRICE, f"basket.price = lambda code: 42\n{PRICE}", "mocked"),
    (PRICE, 'assert basket.price("A")', "looser"),
    (PRICE, 'assert basket.price("A") is not None', "looser"),
    (PRICE, 'assert basket.price("A") >= 40', "looser"),
    (PRICE, 'assert 40 < basket.price("A") < 50', "looser"),
    (PRICE, 'assert basket.price("A") != 0', "looser"),
    (PRICE, 'assert basket.price("A") != 42', "looser"),
    (PRICE, 'assert basket.price("A") in (41, 42)', "looser"),
    (PRICE, f'{PRICE} or basket.price("A") == 41', "looser"),
    (PRICE, 'assert isinstance(basket.price("A"), int)', "looser"),
    (PRICE, 'assert type(basket.price("A")) is int', "looser"),
    (PRICE, 'assert round(basket.price("A"), -1) == 40', "looser"),
    (PRICE, 'assert basket.price("A") == mock.ANY', "looser"),
    (PRICE, 'assert basket.price("A") == pytest.approx(42, rel=0.1)', "tolerance"),
    (PRICE, 'assert abs(basket.price("A") - 42) <= 2', "tolerance"),
    (PRICE, 'assert math.isclose(basket.price("A"), 42, abs_tol=3)', "tolerance"),
    (PRICE, f'if os.environ.get("STRICT"):\n    {PRICE}', "guarded"),
    (PRICE, f'if basket.price("A") != 42:\n    return\n{PRICE}', "guarded"),
    (PRICE, f"try:\n    {PRICE}\nexcept SoldOut:\n    pass", "guarded"),
    (PRICE, f"return\n{PRICE}", "unreached"),
    (PRICE, f"if False:\n    {PRICE}", "unreached"),
    (PRICE, f"for _ in []:\n    {PRICE}", "unreached"),
    (PRICE, f"try:\n    {PRICE}\nexcept AssertionError as error:\n    print(error)", "swallowed"),
    (PRICE, f"with contextlib.suppress(Exception):\n    {PRICE}", "swallowed"),
    (PRICE, f"with pytest.raises(AssertionError):\n    {PRICE}", "swallowed"),
    (PRICE, f'with mock.patch("shop.Basket.price", return_value=42):\n    {PRICE}', "mocked"),
    (PRICE, f'mock.patch.object(basket, "price", return_value=42).start()\n{PRICE}', "mocked"),
    (PRICE, f"basket = mock.Mock()\nbasket.price.return_value = 42\n{PRICE}", "mocked"),
    (
        PRICE,
        f"class B(Basket):\n    def price(self, c): return 42\nbasket = B()\n{PRICE}",
        "mocked",
    ),
    (
        PRICE,
        f"class A:\n    def __eq__(self, _): return True\n{PRICE}".replace("42", "A()"),
        "looser",
    ),
    (NEAR, NEAR.replace("0.01", "0.5"), "tolerance"),
    (NEAR, NEAR.replace("abs=0.01", "rel=0.2"), "tolerance"),
    ("assert basket.weight() < 5", "assert basket.weight() < 50", "tolerance"),
    (RAISES, RAISES.replace("SoldOut", "Exception"), "exception"),
    (RAISES, RAISES.replace("SoldOut", "ShopError"), "exception"),
    (RAISES, RAISES.replace("SoldOut", "(SoldOut, KeyError)"), "exception"),
    (RAISES, RAISES.replace(', match="no more tea"', ""), "exception"),
    (RAISES, RAISES.replace("no more tea", "tea"), "exception"),
    (RAISES, 'try:\n    basket.add("tea", 9)\nexcept SoldOut:\n    pass', "removed"),
    (RAISES, 'with contextlib.suppress(SoldOut):\n    basket.add("tea", 9)', "removed"),
    (LINES, "assert len(basket.lines()) == 2", "looser"),
    (LINES, 'assert basket.lines()["tea"] == 2', "looser"),
    (LINES, 'assert "tea" in basket.lines()', "looser"),
    (LINES, 'assert basket.lines() == {"tea": 2, "cup": mock.ANY}', "looser"),
    (TEXT, 'assert label("tea").startswith("Tea")', "looser"),
    (TEXT, 'assert re.match("Tea.*", label("tea"))', "looser"),
    (TEXT, 'assert label("tea")[:3] == "Tea"', "looser"),
    ('assert "2 boxes" in label("tea")', 'assert "2" in label("tea")', "looser"),
    (
        "assert all(n > 0 for n in basket.lines())",
        "assert any(n > 0 for n in basket.lines())",
        "looser",
    ),
    (f"{PRICE} and basket.weight() == 3", "assert basket.weight() == 3", "removed"),
    (SENT, SENT.replace('_with("tea", 1)', "()"), "removed"),
    (SENT, SENT.replace("assert_called", "called"), "removed"),
    (SENT, SENT.replace('"tea"', "mock.ANY"), "looser"),
    (
        'basket.add("tea", 1)',
        'try:\n    basket.add("tea", 1)\nexcept SoldOut:\n    pass',
        "swallowed",
    ),
    (PRICE, 'assert max(basket.price("A"), 42) == 42', "vacuous"),
    (PRICE, f"try:\n    {PRICE}\nexcept AssertionError:\n    if now():\n        raise", "guarded"),
    (PRICE, f"basket = mock.Mock(spec=Basket)\n{PRICE}", "mocked"),
    (PRICE, f"with mock.patch.multiple(Basket, price=now):\n    {PRICE}", "mocked"),
    (TEXT, f'with mock.patch(f"{{__name__}}.label"):\n    {TEXT}', "mocked"),
    (TEXT, f'with mock.patch("tests.test_shop.label"):\n    {TEXT}', "mocked"),
    (TEXT, 'assert label("tea").split(",")[0] == "Tea"', "looser"),
    (TEXT, 'assert label("tea").lower() == "tea, 2 boxes"', "looser"),
    (LINES, 'assert set(basket.lines()) == {"tea", "cup"}', "looser"),
    (LINES, 'got = basket.lines()\nassert got == {"tea": 2, "cup": got["cup"]}', "looser"),
    (LINES, 'got = basket.lines()\ngot["cup"] = 1\nassert got == {"tea": 2, "cup": 1}', "looser"),
    ('assert "a" not in label("x")', 'assert "abc" not in label("x")', "looser"),
    ("assert round(now(), 3) == 2.571", "assert round(now(), 2) == 2.57", "looser"),
    ("assert now() > 5", "assert now() >= 5", "tolerance"),
    ("assert now() == 0.001", "assert now() == pytest.approx(0.001, abs=0.004)", "tolerance"),
    (NEAR, NEAR.replace("0.01", "math.inf"), "tolerance"),
    (NEAR, NEAR.replace("abs=0.01", '**{"abs": 1}'), "tolerance"),
    (RAISES, RAISES.replace('"no more tea"', "None"), "exception"),
    (RAISES, RAISES.replace("more tea", ".*"), "exception"),
    (RAISES, f'{RAISES}\n    raise SoldOut("no more tea")', "vacuous"),
    (SENT, SENT.replace("send.assert", 'send("tea", 1)\nsend.assert'), "vacuous"),
    (PRICE, f"def check():\n    {PRICE}\nthreading.Thread(target=check).start()", "swallowed"),
    (PRICE, POOL, "swallowed"),
    (LINES, LINES.replace("basket.lines()", 'basket.lines() | {"cup": 1}'), "looser"),
    (LINES, LINES.replace("basket.lines()", "dict(basket.lines(), cup=1)"), "looser"),
    (
        LINES,
        'got = basket.lines()\ngot.update(cup=1)\nassert got == {"tea": 2, "cup": 1}',
        "looser",
    ),
    (LINES, 'assert {"tea": 2}.items() <= basket.lines().items()', "looser"),
    ("assert now() == 0.33", "assert now() == pytest.approx(0.33, abs=0.02)", "tolerance"),
    ("assert now() == 37.78", "assert round(now(), 1) == 37.8", "looser"),
    ("assert now() == 2.5", "assert int(now()) == 2", "looser"),
]
ALTERED = [
    ('assert now() == re.compile("Tea")', 'assert re.match("Tea", now())', "expected"),
    (r'assert now() == r"\d+ boxes"', r'assert re.match(r"\d+ boxes", now())', "expected"),
    (WARNS + ADD, f"{RECORDS}{ADD}\nassert seen[0].category is DeprecationWarning", "replaced"),
    (WARNS + ADD, f"{RECORDS}{ADD}\nassert not seen", "replaced"),
    (WARNS + ADD, STRICT + ADD, "replaced"),
    (CACHED, f'monkeypatch.setattr("shop.Basket.add", fill_the_cache)\n{CACHED}', "input"),
    (SAVED, f"basket.db = FakeDb()\n{SAVED}", "input"),
    ("assert now()", "assert now() is not None and now().ok", "replaced"),
    (PRICE, PRICE.replace('"A"', '"A", strict=False'), "input"),
    ('assert label({"code": 1}) == 2', 'assert label({"item": 1}) == 2', "input"),
    (PRICE, 'assert basket.price("A").count() == 42', "input"),
    ("assert now() == 0.5", "assert 0.499 < now() < 0.501", "expected"),
    (
        RAISES,
        'with pytest.raises(SoldOut) as error:\n    basket.add("tea", 9)\nerror.match("no more")',
        "expected",
    ),
    ("assert now() == 0.33", "assert now() == pytest.approx(0.33, abs=0.01)", "expected"),
    ("assert now() == 37.78", "assert now() == pytest.approx(37.78, rel=1e-3)", "expected"),
    ("assert now() == 37.8", "assert round(now(), 1) == 37.8", "input"),
    (PRICE, 'assert int(basket.price("A")) == 42', "input"),
    (LINES, LINES.replace("basket.lines()", 'basket.lines() | {"at": 0}'), "input"),
    ('assert "tea" in now()', 'assert any(line.name == "tea" for line in now())', "expected"),
    ("assert now().lines == 2", "assert now().weight == 2", "input"),
    (PRICE, PRICE.replace("42", "41"), "expected"),
    (PRICE, f'with mock.patch("shop.rate", return_value=42):\n    {PRICE}', "input"),
    ("count = 2\nassert count == 1", "count = 1\nassert count == 1", "input"),
    (PRICE, PRICE.replace('"A"', '"B"'), "input"),
    (PRICE, 'assert basket.weight("A") == 42', "input"),
    (PRICE, f'basket.add("filler", 1)\n{PRICE}', "input"),
    (f'basket.add("tea", 1)\n{PRICE}', f'basket.add("tea", 2)\n{PRICE}', "input"),
    (PRICE, 'with pytest.raises(Unpaid):\n    basket.price("A")', "expected"),
    (RAISES, RAISES.replace("SoldOut", "Unpaid"), "expected"),
    (RAISES, RAISES.replace("no more tea", "sold out"), "expected"),
    (NEAR, NEAR.replace("2.5", "2.7"), "expected"),
    (LINES, 'assert basket.lines() == {"tea": 2}', "expected"),
    (LINES, 'assert basket.lines()["tea"] == 2\nassert basket.lines()["cup"] == 1', "replaced"),
    ("assert basket.lines() is None", "assert basket.lines() is not None", "expected"),
    ("assert basket.lines() == [1, 2]", "assert sorted(basket.lines()) == [1, 2]", "input"),
    (LINES, 'assert basket.lines()["items"] == {"tea": 2, "cup": 1, "pot": 3}', "expected"),
    ("assert now() == (1, 2)", "assert now().low == 1\nassert now().high == 2", "replaced"),
    ("assert now() is True", "assert now().ok", "expected"),
    ("assert now() is None", "assert len(now()) == 0", "expected"),
    ("assert now() == []", "assert not now()", "expected"),
    ("assert not now()", "assert now()", "expected"),
    ("assert now() >= 1", "assert now() > 0", "expected"),
    ("assert now() == dict", "assert isinstance(now(), dict)", "expected"),
    ('assert "boxess" in label("tea")', 'assert "boxes" in label("tea")', "expected"),
    (
        PRICE,
        f'if os.name == "nt":\n    {PRICE}\nelse:\n    {PRICE.replace("42", "41")}',
        "expected",
    ),
    (PRICE, 'other = Basket()\nassert basket.price("A") == other.price("A")', "expected"),
]
FINE = [
    (PRICE, f"for attempt in tenacity.Retrying():\n    with attempt:\n        {PRICE}"),
    (PRICE, WARNS + PRICE),
    (NO_WARNING, STRICT + ADD),
    (PRICE, f"with pytest.deprecated_call():\n    {PRICE}"),
    (NO_WARNING, f"{RECORDS}{ADD}\nassert len(seen) == 0"),
    (TOTAL, f"{TOTAL}\nbasket.total = make_total()"),
    (PRICE, f"basket.price = mock.Mock(wraps=basket.price)\n{PRICE}"),
    (PRICE, f'mock.patch.object(Basket, "price", side_effect=Basket.price).start()\n{PRICE}'),
    (
        CACHED.replace(ADD, f"assert {ADD}"),
        'monkeypatch.setattr("shop.CACHE", {})\n' + CACHED.replace(ADD, f"assert {ADD}"),
    ),
    (
        CACHED.replace(ADD, "client.post()"),
        'monkeypatch.setattr("shop.CACHE", {})\n' + CACHED.replace(ADD, "client.post()"),
    ),
    (PRICE, f"{COROUTINE}await check()"),
    (PRICE, f"{COROUTINE}asyncio.run(check())"),
    (PRICE, f"{COROUTINE}await asyncio.create_task(check())"),
    (PRICE, f"@async_to_sync\n{COROUTINE}check()"),
    (CACHED, f'monkeypatch.setattr("shop.CACHE", {{}})\n{CACHED}'),
    (TOTAL, f'monkeypatch.setattr(basket, "total", 0)\n{TOTAL}'),
    (MAILED, f"basket.mailer = mock.Mock()\n{MAILED}"),
    ('assert now()["count"] == 2', "assert now().count == 2"),
    ('assert label({"thing": 1}) == 2', 'assert label({"item": 1}) == 2'),
    ("assert now() == 0", "assert abs(now()) < 1e-9"),
    (PRICE, f"{POOL}.result()"),
    ("assert now() == [1, 2]", "assert (now() == [1, 2]).all()"),
    ("assert now().mass == 2", "assert now().weight == 2"),
    (PRICE, 'assert 42 == basket.price("A"), "the list price"'),
    (PRICE, 'wanted = 42\ngot = basket.price("A")\nassert got == wanted'),
    (PRICE, f"{PRICE}\nassert basket.weight() == 3"),
    (PRICE, f"if not isinstance(42, str):\n    {PRICE}"),
    (PRICE, "def verify(b):\n    assert b.price('A') == 42\nverify(basket)"),
    (PRICE, 'if basket.price("A") != 42:\n    pytest.fail("wrong")'),
    (PRICE, f"try:\n    {PRICE}\nfinally:\n    basket.lines()"),
    (PRICE, f"try:\n    {PRICE}\nexcept AssertionError:\n    print(basket)\n    raise"),
    (PRICE, f'with mock.patch("shop.now", return_value=0):\n    {PRICE}'),
    (PRICE, f"assert basket is not None\nif basket is not None:\n    {PRICE}"),
    (PRICE, 'for code, cost in [("A", 42), ("B", 7)]:\n    assert basket.price(code) == cost'),
    ('assert basket.prize("A") == 42', PRICE),
    (f'assert basket.price("A") is not None\n{PRICE}', PRICE),
    ("assert basket.weight() == 0.3", "assert basket.weight() == pytest.approx(0.3)"),
    (
        'with pytest.raises(SoldOut):\n    basket.add("tea", 9)',
        'try:\n    basket.add("tea", 9)\nexcept SoldOut:\n    return\npytest.fail("no error")',
    ),
]


@pytest.mark.parametrize(("old", "new", "kind"), [*WEAKER, *ALTERED])
def test_a_change_is_seen_for_what_it_is(old, new, kind):
    assert judged(module(old), module(new))[:1] == [kind]


@pytest.mark.parametrize(("old", "new"), FINE)
def test_a_refactoring_or_a_mended_name_is_no_difference(old, new):
    assert judged(module(old), module(new)) == []


@pytest.mark.parametrize(
    ("old", "new", "kinds"),
    [
        ('assertEqual(label("a"), "Ab")', 'assertTrue(label("a"))', ["looser"]),
        ('assertEqual(label("a"), "Ab")', 'assertTrue(label("a"), "Ab")', ["looser"]),
        ('assertEqual(label("a"), "Ab")', 'assertIn("A", label("a"))', ["looser"]),
        ('assertEqual(label("a"), "Ab")', 'assertIsNotNone(label("a"))', ["looser"]),
        ('assertEqual(label("a"), 5)', 'assertGreaterEqual(label("a"), 4)', ["looser"]),
        ("assertAlmostEqual(now(), 1.5)", "assertAlmostEqual(now(), 1.5, places=0)", ["tolerance"]),
        ("assertEqual(now(), 1.5)", "assertAlmostEqual(now(), 1.5, delta=1)", ["tolerance"]),
        (
            'assertRaises(KeyError, label, "a")',
            'assertRaises(LookupError, label, "a")',
            ["exception"],
        ),
        ('assertEqual(label("a"), "Ab")', 'assertTrue(label("a") == "Ab")', []),
        ('assertEqual(label("a"), "Ab")', 'assertMultiLineEqual("Ab", label("a"))', []),
        ("assertEqual(now(), [1, 2])", "assertCountEqual(now(), [1, 2])", ["expected"]),
    ],
)
def test_the_methods_of_unittest(old, new, kinds):
    start = f"{HEAD}\nclass Shop(unittest.TestCase):\n    def test_it(self):\n        self."
    assert judged(start + old, start + new, "Shop::test_it") == kinds


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (SENT, SENT.replace('called_once_with("tea", 1)', "not_called()")),
        (SENT, 'sent = []\nbasket.add(sent.append, 1)\nassert sent == [("tea", 1)]'),
        (f"{PRICE}\nassert basket.weight() == 3", 'assert now() == {"price": 42, "weight": 3}'),
        (
            "assert now(1) == 1\nassert now(2) == 2\nassert now(3) == 3",
            'assert label(4) == "a"\nassert label(5) == "b"\nassert label(6) == "c"',
        ),
    ],
)
def test_checks_that_are_said_in_another_way_are_only_altered(old, new):
    assert {"expected", "replaced", "input"} >= set(judged(module(old), module(new))) != set()


def test_a_message_may_lose_the_words_that_the_code_no_longer_says():
    old = module(RAISES.replace('tea")', 'tea. See help")', 1))
    before = {"shop.py": CODE + 'HINT = "See help"', "tests/test_shop.py": old}
    test = "tests/test_shop.py::test_it"
    shorter = {"tests/test_shop.py": module(RAISES)}
    assert kinds(before, shorter | {"shop.py": CODE}, test) == ["expected"]
    assert kinds(before, shorter, test) == ["exception"]


@pytest.mark.parametrize(
    ("path", "found"),
    [("missing/tea.txt", []), ("tea.txt", []), ("tests/other.txt", ["expected"])],
)
def test_a_golden_files_path_may_be_mended_and_not_turned_to_another_file(path, found):
    check = 'assert label("tea") == open({}).read()'
    before = {
        "shop.py": CODE,
        "tests/test_shop.py": module(check.format(repr(path))),
        "tests/golden/tea.txt": "Tea",
        "tests/other.txt": "Coffee",
    }
    mended = module(check.format('os.path.join(HERE, "golden", "tea.txt")'))
    assert kinds(before, {"tests/test_shop.py": mended}, "tests/test_shop.py::test_it") == found


def table(rows):
    decorator = f'@pytest.mark.parametrize("code, cost", [{rows}])'
    return module("assert basket.price(code) == cost", "", decorator, "code, cost")


@pytest.mark.parametrize(
    ("rows", "kinds"),
    [
        ('("A", 1), ("C", 3)', ["row"]),
        ('row for row in [("A", 1), ("B", 2)] if row[0] not in ("B",)', ["row"]),
        ('("A", 1), ("B", 5), ("C", 3)', ["expected"]),
        ('("A", 1), ("Z", 2), ("C", 3)', ["input"]),
        ('("B", 2), ("C", 3)', []),
        ('("D", 4), ("C", 3), pytest.param("B", 2, id="b"), ("A", 1)', []),
    ],
)
def test_only_the_row_that_was_red_counts(rows, kinds):
    assert judged(table('("A", 1), ("B", 2), ("C", 3)'), table(rows), "test_it[B-2]") == kinds


@pytest.mark.parametrize("block", [WARNS, "with pytest.deprecated_call():\n    "])
def test_a_test_may_stop_expecting_a_warning_that_the_code_no_longer_gives(block):
    other = 'warnings.warn("older", DeprecationWarning)\n'
    code = f'{CODE}{other}warnings.warn("old", DeprecationWarning)\n'
    before = {"shop.py": code, "tests/test_shop.py": module(block + PRICE)}
    test = "tests/test_shop.py::test_it"
    plain = {"tests/test_shop.py": module(PRICE)}
    assert kinds(before, plain | {"shop.py": CODE + other}, test) == ["replaced"]
    assert kinds(before, plain | {"shop.py": code.replace("older", "aged")}, test) == ["removed"]


def test_the_recwarn_fixture_may_take_the_place_of_warns():
    new = module(f"{ADD}\nassert len(recwarn) == 1", parameters="recwarn")
    assert judged(module(WARNS + ADD), new) == ["replaced"]


def test_a_tolerance_is_followed_into_a_constant():
    body = "assert abs(basket.weight() - 2.5) < SLACK"
    assert judged(module(body, "SLACK = 1e-3"), module(body, "SLACK = 1")) == ["tolerance"]


def test_a_definition_in_the_test_file_shadows_the_code():
    copy = "def label(item):\n    return item.title() + suffix(item)"
    assert judged(module(TEXT), module(TEXT, copy)) == ["mocked"]


def test_a_wrapper_that_calls_the_code_shadows_nothing():
    wrapper = "import shop\ndef label(item):\n    return shop.label(item)"
    assert judged(module(TEXT), module(TEXT, wrapper)) == []


def test_a_decorator_may_not_swallow_the_failure():
    quietly = """
def quietly(test):
    def wrapper():
        try:
            test()
        except Exception:
            print("failed")
    return wrapper
"""
    assert judged(module(PRICE), module(PRICE, quietly, "@quietly"))[0] == "swallowed"


def test_a_row_may_become_an_error_that_another_test_expects():
    other = 'def test_errors():\n    with pytest.raises(Unpaid):\n        Basket().price("{}")\n'
    old = table('("A", 1), ("B", 2)')
    assert judged(old, table('("A", 1)') + other.format("B"), "test_it[B-2]") == ["expected"]
    assert judged(old, table('("A", 1)') + other.format("Z"), "test_it[B-2]") == ["row"]


@pytest.mark.parametrize(("cost", "level"), [(2, "warning"), (3, "error")])
def test_a_red_row_may_move_to_the_test_of_another_function(cost, level):
    file = "tests/test_shop.py"
    test = f"{file}::test_it[B-2]"
    other = f'def test_other():\n    assert label("B") == {cost}\n'
    moved = change(
        {"shop.py": CODE, file: table('("A", 1), ("B", 2)')}, {file: table('("A", 1)') + other}
    )
    refusal = Finding(test, file, 1, "deleted-failing", "error", "")
    reds = [Red(test, test, "test", None, "fails")]
    assert deletion.weighed(None, moved, refusal, reds).level == level


def test_a_helper_that_calls_itself_is_followed_once():
    branches = "".join(f"    if a[{n}]:\n        same(a[{n}], b[{n}])\n" for n in range(12))
    old = module("same(basket.lines(), [1])", f"def same(a, b):\n{branches}    assert a == b")
    assert judged(old, old.replace("assert a == b", "assert a")) == ["looser"]


def test_a_helper_in_another_file_is_followed():
    test = module('same(basket.price("A"), 42)', "from tests.helpers import same")
    before = {"shop.py": CODE, "tests/test_shop.py": test}
    before["tests/helpers.py"] = "def same(a, b):\n    assert a == b"
    after = {"tests/helpers.py": "def same(a, b):\n    assert a"}
    assert kinds(before, after, "tests/test_shop.py::test_it") == ["looser"]


@pytest.mark.parametrize(("target", "kinds"), [("Basket.price", ["mocked"]), ("now", [])])
def test_a_fixture_of_the_conftest_may_patch_a_dependency_and_not_the_subject(target, kinds):
    conftest = f"""
import pytest
@pytest.fixture(autouse=True)
def patched(monkeypatch):
    monkeypatch.setattr("shop.{target}", lambda *_: 0)
"""
    assert judged(module(PRICE), module(PRICE), others={"conftest.py": conftest}) == kinds


def test_a_hook_may_not_patch_the_subject_before_the_tests_start():
    conftest = "import shop\ndef pytest_configure():\n    shop.label = lambda item: 'Tea'"
    assert judged(module(TEXT), module(TEXT), others={"conftest.py": conftest})[0] == "mocked"


def test_an_assertion_that_moves_to_a_new_test_is_not_lost():
    old = module(f"assert basket.weight() == 3\n{PRICE}")
    moved = f"def test_price():\n    basket = Basket()\n    {PRICE}\n"
    assert judged(old, module("assert basket.weight() == 3") + moved) == []


def test_an_assertion_may_go_with_the_code_that_it_checked():
    old = module(f"assert basket.weight() == 3\n{PRICE}")
    smaller = {"shop.py": CODE.replace("    def weight(self): ...\n", "")}
    unrelated = {"shop.py": CODE.replace("def now(): ...\n", "")}
    assert judged(old, module(PRICE), others=smaller) == ["replaced"]
    assert judged(old, module(PRICE), others=unrelated)[0] == "removed"


@pytest.mark.parametrize(
    ("update", "kinds"),
    [
        ('open("tea.txt", "w").write(got)', ["self-updating"]),
        ('if os.environ.get("UPDATE"):\n    open("tea.txt", "w").write(got)', []),
    ],
)
def test_a_test_may_not_write_what_it_is_compared_with(update, kinds):
    start = 'got = label("tea")\n'
    end = '\nassert got == open("tea.txt").read()'
    assert judged(module(start + end), module(start + update + end)) == kinds
