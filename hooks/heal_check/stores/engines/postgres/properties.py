"""What belongs to a database as a whole, and which a copy from a template therefore lacks."""

from collections.abc import Iterator, Mapping

from heal_check.stores.engines.postgres.connections import Server, literal, quoted

Settings = Mapping[tuple[str, str], str]
"""The value for each pair of a role ("" for all) and a setting's name."""

# The server stores these as lists that are quoted already.
_LIST_SETTINGS = (
    "search_path",
    "temp_tablespaces",
    "session_preload_libraries",
    "local_preload_libraries",
)


def locale_options(server: Server, database: str) -> str:
    """The options of CREATE DATABASE that give another this one's encoding and collation."""
    # As JSON, since the columns differ from version to version.
    row = server.value(
        f"""SELECT to_jsonb(d) || jsonb_build_object('encoding', pg_encoding_to_char(encoding))
        FROM pg_database d WHERE datname::text = {literal(database)}"""
    )
    if row is None:
        return ""
    options = {
        "ENCODING": row["encoding"],
        "LC_COLLATE": row["datcollate"],
        "LC_CTYPE": row["datctype"],
    }
    provider = row.get("datlocprovider")
    locale = row.get("datlocale") or row.get("daticulocale")
    if provider == "i":
        options |= {"LOCALE_PROVIDER": "icu", "ICU_LOCALE": locale}
        options["ICU_RULES"] = row.get("daticurules")
    elif provider == "b":
        options |= {"LOCALE_PROVIDER": "builtin", "BUILTIN_LOCALE": locale}
    elif provider:
        options["LOCALE_PROVIDER"] = "libc"
    return " ".join(f"{option} {literal(value)}" for option, value in options.items() if value)


def copy_access(server: Server, source: str, target: str) -> None:
    """Give a database the owner of another, and the grants on it."""
    of_source = f"datname::text = {literal(source)}"
    owners = f"""SELECT datdba::regrole::text, datacl IS NOT NULL FROM pg_database
        WHERE {of_source} AND pg_has_role(datdba, 'MEMBER')"""
    for owner, has_grants in server.run(owners):
        server.run(f"ALTER DATABASE {quoted(target)} OWNER TO {owner}")
        if has_grants:
            server.run(f"REVOKE ALL ON DATABASE {quoted(target)} FROM PUBLIC")
    grants = f"""SELECT privilege_type,
            CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
            CASE WHEN is_grantable THEN 'WITH GRANT OPTION' ELSE '' END
        FROM pg_database, aclexplode(datacl) WHERE {of_source}"""
    for privilege, grantee, option in server.run(grants):
        server.run(f"GRANT {privilege} ON DATABASE {quoted(target)} TO {grantee} {option}")


def copy_connection_limit(server: Server, source: str, target: str) -> None:
    query = f"SELECT datconnlimit FROM pg_database WHERE datname::text = {literal(source)}"
    server.run(f"ALTER DATABASE {quoted(target)} CONNECTION LIMIT {server.value(query)}")


def settings(server: Server, database: str) -> Settings:
    rows = server.run(
        f"""SELECT coalesce(nullif(setrole, 0)::regrole::text, ''), unnest(setconfig)
        FROM pg_db_role_setting JOIN pg_database d ON d.oid = setdatabase
        WHERE datname::text = {literal(database)}"""
    )
    found = {}
    for role, setting in rows:
        name, _, value = setting.partition("=")
        found[role, name] = value
    return found


def copy_settings(server: Server, source: str, target: str) -> None:
    for statement in setting_changes(target, {}, settings(server, source)):
        server.run(statement)


def setting_changes(database: str, have: Settings, want: Settings) -> Iterator[str]:
    """The statements that give a database these settings, touching none that is right already."""
    for role, name in {**have, **want}:
        subject = f"DATABASE {quoted(database)}"
        if role:
            subject = f"ROLE {role} IN {subject}"
        if (role, name) not in want:
            yield f"ALTER {subject} RESET {quoted(*name.split('.'))}"
        elif have.get((role, name)) != want[role, name]:
            yield f"ALTER {subject} {set_clause(name, want[role, name])}"


def set_clause(name: str, value: str) -> str:
    if name not in _LIST_SETTINGS:
        value = literal(value)
    elif value in ("", '""'):
        value = "''"
    return f"SET {quoted(*name.split('.'))} TO {value}"
