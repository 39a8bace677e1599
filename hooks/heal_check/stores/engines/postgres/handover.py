"""Hands what one role has to another. The server can do that only for what the role owns."""

from collections.abc import Iterator

from heal_check.stores.engines.postgres import properties
from heal_check.stores.engines.postgres.connections import Connection, Server, literal, quoted

_ATTRIBUTES = {
    "rolsuper": "SUPERUSER",
    "rolinherit": "INHERIT",
    "rolcreaterole": "CREATEROLE",
    "rolcreatedb": "CREATEDB",
    "rolcanlogin": "LOGIN",
    "rolreplication": "REPLICATION",
    "rolbypassrls": "BYPASSRLS",
}

# Each query gives statements. In them, {giver} and {taker} are the two roles as `regrole`.
_GRANT_OPTION = "CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END"
_GRANTS = f"""SELECT format('GRANT %s %s ON %s TO %s %s',
    privilege_type, columns, object, {{taker}}, {_GRANT_OPTION})
FROM (
    SELECT 'TABLE ' || oid::regclass, '', relacl FROM pg_class
    UNION ALL SELECT 'TABLE ' || attrelid::regclass, format('(%I)', attname), attacl
        FROM pg_attribute WHERE NOT attisdropped
    UNION ALL SELECT 'ROUTINE ' || oid::regprocedure, '', proacl FROM pg_proc
    UNION ALL SELECT 'TYPE ' || oid::regtype, '', typacl FROM pg_type
    UNION ALL SELECT format('SCHEMA %I', nspname), '', nspacl FROM pg_namespace
    UNION ALL SELECT format('LANGUAGE %I', lanname), '', lanacl FROM pg_language
    UNION ALL SELECT format('FOREIGN SERVER %I', srvname), '', srvacl FROM pg_foreign_server
    UNION ALL SELECT format('FOREIGN DATA WRAPPER %I', fdwname), '', fdwacl
        FROM pg_foreign_data_wrapper
    UNION ALL SELECT 'LARGE OBJECT ' || oid, '', lomacl FROM pg_largeobject_metadata
    UNION ALL SELECT format('DATABASE %I', datname), '', datacl FROM pg_database
        WHERE datname = current_database()
) objects (object, columns, privileges), aclexplode(privileges)
WHERE grantee = {{giver}}"""

_DEFAULT_PRIVILEGES = f"""SELECT format(
    'ALTER DEFAULT PRIVILEGES FOR ROLE %s %s GRANT %s ON %s TO %s %s',
    CASE defaclrole WHEN {{giver}} THEN {{taker}} ELSE defaclrole::regrole END,
    'IN SCHEMA ' || nullif(defaclnamespace, 0)::regnamespace,
    privilege_type,
    CASE defaclobjtype WHEN 'r' THEN 'TABLES' WHEN 'S' THEN 'SEQUENCES' WHEN 'f' THEN 'FUNCTIONS'
        WHEN 'T' THEN 'TYPES' WHEN 'n' THEN 'SCHEMAS' ELSE 'LARGE OBJECTS' END,
    CASE grantee WHEN 0 THEN 'PUBLIC' WHEN {{giver}} THEN {{taker}}::text
        ELSE grantee::regrole::text END,
    {_GRANT_OPTION})
FROM pg_default_acl, aclexplode(defaclacl) WHERE {{giver}} IN (defaclrole, grantee)"""

_POLICIES = """SELECT format('ALTER POLICY %I ON %s TO %s', polname, polrelid::regclass,
    array_to_string(array_replace(polroles::regrole[], {giver}, {taker}), ', '))
FROM pg_policy WHERE {giver} = ANY(polroles)"""

_MEMBERSHIPS = """SELECT format('GRANT %s TO %s', role::regrole, member::regrole)
FROM (
    SELECT {taker}::oid, member FROM pg_auth_members WHERE roleid = {giver}
    UNION SELECT roleid, {taker}::oid FROM pg_auth_members WHERE member = {giver}
    EXCEPT SELECT roleid, member FROM pg_auth_members
) missing (role, member)"""

_SETTINGS = """SELECT coalesce(datname::text, ''), unnest(setconfig) FROM pg_db_role_setting
LEFT JOIN pg_database d ON d.oid = setdatabase
WHERE setrole = {giver} AND (setdatabase = 0 OR datname = current_database())"""

_OWNS_SOMETHING = "SELECT FROM pg_shdepend WHERE refobjid = {giver} AND deptype = 'o'"


def give_all(server: Server, database: str, giver: str, taker: str) -> None:
    """Give `taker` what `giver` has in a database, and its attributes and memberships."""
    roles = {
        "giver": f"{literal(quoted(giver))}::regrole",
        "taker": f"{literal(quoted(taker))}::regrole",
    }
    with server.open(database) as connection, connection.transaction():

        def run_results(query: str) -> None:
            for (statement,) in connection.execute(query.format_map(roles)).fetchall():
                connection.execute(statement)

        run_results(_MEMBERSHIPS)
        if connection.execute(_OWNS_SOMETHING.format_map(roles)).fetchall():
            connection.execute(f"REASSIGN OWNED BY {quoted(giver)} TO {quoted(taker)}")
        for query in (_GRANTS, _DEFAULT_PRIVILEGES, _POLICIES):
            run_results(query)
        for attribute in _differing_attributes(connection, giver, taker):
            connection.execute(f"ALTER ROLE {quoted(taker)} {attribute}")
        for place, setting in connection.execute(_SETTINGS.format_map(roles)).fetchall():
            name, _, value = setting.partition("=")
            subject = f"ROLE {quoted(taker)}"
            if place:
                subject += f" IN DATABASE {quoted(place)}"
            connection.execute(f"ALTER {subject} {properties.set_clause(name, value)}")


def _differing_attributes(connection: Connection, giver: str, taker: str) -> Iterator[str]:
    query = "SELECT to_jsonb(r) FROM pg_roles r WHERE rolname::text = %s"
    wanted = connection.execute(query, [giver]).fetchall()[0][0]
    present = connection.execute(query, [taker]).fetchall()[0][0]
    for column, attribute in _ATTRIBUTES.items():
        if wanted[column] != present[column]:
            yield attribute if wanted[column] else f"NO{attribute}"


def drop_owned(server: Server, database: str, role: str) -> None:
    """Take from a role all that it has in a scratch database, so that it can be dropped."""
    with server.open(database) as connection:
        query = "SELECT pg_has_role(%s, 'USAGE')"
        if not connection.execute(query, [role]).fetchall()[0][0]:
            connection.execute(f"GRANT {quoted(role)} TO CURRENT_USER")
        connection.execute(f"DROP OWNED BY {quoted(role)} CASCADE")
