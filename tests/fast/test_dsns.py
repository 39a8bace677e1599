"""DSNs lead to the same databases as URLs do, and keep their form when they are redirected."""

import pytest

from heal_check.stores import dsns
from heal_check.stores.urls import ServerUrl, kind_of


@pytest.mark.parametrize(
    ("template", "url"),
    [
        ("app:dev@tcp(127.0.0.1:3306)/{}?parseTime=true", "mysql://localhost/dev"),
        ("app:p@s/s@tcp(db:3307)/{}?loc=Europe/Rome", "mysql://db:3307/dev"),
        ("mysql://app:dev@tcp(db)/{}", "mysql://db/dev"),
        ("app:dev@/{}", "mysql://localhost/dev"),
        ("root@unix(/run/my.sock)/{}", "mysql://localhost/dev?unix_socket=/run/my.sock"),
        ("host=db password='a dbname=b' dbname={} port=5433", "postgres://db:5433/dev"),
        ("dbname = {} host=/run/pg port=5433", "postgres:///dev?host=/run/pg&port=5433"),
        ("dbname={}", "postgres:///dev"),
    ],
)
def test_a_dsn_is_read_and_redirected(template, url):
    dsn = template.format("dev")
    assert dsns.is_address(dsn)
    read = dsns.as_url(dsn)
    assert kind_of(read) == kind_of(url)
    assert ServerUrl.parse(read).server == ServerUrl.parse(url).server
    assert ServerUrl.parse(read).database == "dev"
    assert dsns.at(dsn, "copy") == template.format("copy")


@pytest.mark.parametrize(
    "value",
    [
        "dev",
        "@/components",
        "git@git.example:shop/dev",
        "postgresql://app@/dev?host=/run/pg",
        "postgresql:///?dbname=dev",
        "mysql://app@/dev?unix_socket=/run/my.sock",
        "mysql:host=db;dbname=dev",
        "psql dbname=dev",
    ],
)
def test_another_value_is_not_taken_for_one(value):
    assert dsns.as_url(value) == value
