"""What heal reads in MySQL's statements, and what it leaves alone."""

import pytest

from heal_check.stores.engines.mysql import own_name, table_text


def in_copy(statement, sql_mode=""):
    return own_name.in_copy(statement, sql_mode, "shop", "copy", columns={"id"})


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("SELECT 1 FROM shop.users", "SELECT 1 FROM copy.users"),
        ("DEFAULT nextval(`shop`.`numbers`)", "DEFAULT nextval(`copy`.`numbers`)"),
        ("SELECT shop.id FROM shop.shop", "SELECT shop.id FROM copy.shop"),
        ("SELECT shop.id.id FROM other shop", "SELECT copy.id.id FROM other shop"),
        ("SELECT 'it''s' /*! FROM shop . users */", "SELECT 'it''s' /*! FROM copy . users */"),
    ],
)
def test_a_copy_names_itself_where_the_original_did(statement, expected):
    assert in_copy(statement) == expected


@pytest.mark.parametrize(
    "statement",
    [
        "kind enum('shop.created') DEFAULT 'noreply@shop.example.com'",
        "SELECT 'a\\' shop.users', \"shop.users\", '`shop`.`users`'",
        "SELECT 1 /* shop.users */ -- shop.users\n # shop.users",
        "SELECT shop.id, shop.* FROM shop",
        "SELECT workshop.name, other.shop.name, `a shop`.name, @shop.name",
    ],
)
def test_strings_comments_and_other_names_stay(statement):
    assert in_copy(statement) == statement


def test_the_mode_decides_what_is_a_string():
    assert in_copy('FROM "shop".users', "ANSI_QUOTES") == 'FROM "copy".users'
    assert in_copy("'\\' FROM shop.t '", "NO_BACKSLASH_ESCAPES") == "'\\' FROM copy.t '"


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        (
            "t (a int AUTO_INCREMENT) ENGINE=InnoDB AUTO_INCREMENT=7 COMMENT=' AUTO_INCREMENT=8'",
            ("t (a int AUTO_INCREMENT) ENGINE=InnoDB COMMENT=' AUTO_INCREMENT=8'", "7"),
        ),
        ("t (a int AUTO_INCREMENT)", ("t (a int AUTO_INCREMENT)", "1")),
        ("t (a int) COMMENT=' AUTO_INCREMENT=8'", ("t (a int) COMMENT=' AUTO_INCREMENT=8'", None)),
    ],
)
def test_the_counter_is_the_tables_own(statement, expected):
    assert table_text.split_counter(statement) == expected


def test_only_an_inherited_collation_is_left_out():
    rest = "`b` text CHARACTER SET x COLLATE x_ci, `c` text COLLATE x_bin) COLLATE=x_ci"
    statement = f"t (`a` text COLLATE x_ci, {rest}"
    assert table_text.without_inherited_collations(statement) == f"t (`a` text, {rest}"


def test_a_question_mark_in_a_comment_is_no_lost_character():
    assert table_text.may_have_lost_characters("t (`a` enum('?'))")
    assert not table_text.may_have_lost_characters("t (`a?` int COMMENT 'Why?') COMMENT='Why?'")
