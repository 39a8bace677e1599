"""Queries that describe every object in a database which `pg_dump` would write out.

Each gives a name, the object's facts, and any expressions in it. Those come last and apart, since
the server may word an expression differently once it has been through a dump.
"""

from heal_check.stores.reading import HALF_BUILT

BEFORE_EXPRESSIONS = "\x1e"
FIRST_USER_OID = 16384

USER_SCHEMA = "nspname !~ '^pg_' AND nspname <> 'information_schema'"
RELATIONS = f"""(SELECT c.*, nspname, c.oid::regclass::text AS name
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE {USER_SCHEMA}) c"""
_THIS_DATABASE = "(SELECT oid FROM pg_database WHERE datname = current_database())"


def _sorted(array: str) -> str:
    return f"array(SELECT unnest({array})::text ORDER BY 1)"


def _access(privileges: str, kind: str, owner: str) -> str:
    """The owner and the privileges. Defaults are spelled out, as a grant and revoke leave them."""
    spelled_out = f'coalesce({privileges}, acldefault(({kind})::"char", {owner}))'
    return f"{owner}::regrole, {_sorted(spelled_out)}"


def _identity(catalog: str, oid: str, column: str = "0") -> str:
    return f"(SELECT type || ' ' || identity FROM pg_identify_object({catalog}, {oid}, {column}))"


_TABLES = f"""SELECT
    CASE relkind WHEN 'S' THEN 'sequence ' WHEN 'v' THEN 'view ' WHEN 'm' THEN 'view '
        ELSE 'table ' END || name,
    row(relkind, relpersistence, relrowsecurity, relforcerowsecurity, relispopulated, relreplident,
        reltablespace, reloftype::regtype, (SELECT amname FROM pg_am WHERE oid = relam),
        {_access("relacl", "CASE relkind WHEN 'S' THEN 's' ELSE 'r' END", "relowner")},
        {_sorted("reloptions")},
        (SELECT {_sorted("t.reloptions")} FROM pg_class t WHERE t.oid = c.reltoastrelid),
        array(SELECT inhparent::regclass FROM pg_inherits WHERE inhrelid = c.oid ORDER BY inhseqno),
        (SELECT row(seqtypid::regtype, seqstart, seqincrement, seqmax, seqmin, seqcache, seqcycle)
            FROM pg_sequence WHERE seqrelid = c.oid),
        (SELECT pg_describe_object(refclassid, refobjid, refobjsubid) FROM pg_depend
            WHERE relkind = 'S' AND classid = 'pg_class'::regclass AND objid = c.oid
            AND refclassid = classid AND deptype IN ('a', 'i') LIMIT 1),
        (SELECT row(srvname, {_sorted("ftoptions")}) FROM pg_foreign_table
            JOIN pg_foreign_server s ON s.oid = ftserver WHERE ftrelid = c.oid))::text,
    concat(pg_get_expr(relpartbound, c.oid), pg_get_partkeydef(c.oid),
        CASE WHEN relkind IN ('v', 'm') THEN pg_get_viewdef(c.oid) END)
FROM {RELATIONS} WHERE relkind IN ('r', 'p', 'f', 'v', 'm', 'S')"""

_COLUMNS = f"""SELECT 'column ' || name || '.' || attname,
    row(row_number() OVER (PARTITION BY attrelid ORDER BY attnum),
        format_type(atttypid, atttypmod), attnotnull, attidentity, attgenerated, attstorage,
        attcollation::regcollation, attstattarget, attislocal, attoptions, attfdwoptions,
        {{compression}}, CASE WHEN attacl <> '{{{{}}}}' THEN {_sorted("attacl")} END)::text,
    pg_get_expr(adbin, adrelid)
FROM {RELATIONS} JOIN pg_attribute ON attrelid = c.oid
LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
WHERE relkind IN ('r', 'p', 'f', 'c', 'v', 'm') AND attnum > 0 AND NOT attisdropped"""

_INDEXES = f"""SELECT 'index ' || name,
    row(indrelid::regclass, indisunique, indisclustered, indisreplident, reltablespace,
        array(SELECT attstattarget FROM pg_attribute WHERE attrelid = c.oid ORDER BY attnum),
        array(SELECT inhparent::regclass FROM pg_inherits WHERE inhrelid = c.oid))::text,
    pg_get_indexdef(c.oid) || CASE WHEN indisvalid THEN '' ELSE '{HALF_BUILT}' END
FROM {RELATIONS} JOIN pg_index ON indexrelid = c.oid"""

# Those that partitions inherit follow from their parent's, and get their names by chance.
_CONSTRAINTS = f"""SELECT 'constraint ' ||
        CASE WHEN conrelid = 0 THEN contypid::regtype::text ELSE conrelid::regclass::text END
        || '.' || conname,
    row(contype, convalidated, condeferrable, condeferred, conislocal)::text,
    pg_get_constraintdef(k.oid)
FROM pg_constraint k JOIN pg_namespace n ON n.oid = connamespace
WHERE {USER_SCHEMA} AND conparentid = 0"""

_TRIGGERS = f"""SELECT 'trigger ' || name || '.' || tgname,
    tgenabled::text, pg_get_triggerdef(t.oid)
FROM {RELATIONS} JOIN pg_trigger t ON tgrelid = c.oid WHERE NOT tgisinternal"""

_RULES = f"""SELECT 'rule ' || name || '.' || rulename, ev_enabled::text, pg_get_ruledef(r.oid)
FROM {RELATIONS} JOIN pg_rewrite r ON ev_class = c.oid WHERE rulename <> '_RETURN'"""

_POLICIES = f"""SELECT 'policy ' || name || '.' || polname,
    row(polcmd, polpermissive, {_sorted("polroles::regrole[]")})::text,
    row(pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid))::text
FROM {RELATIONS} JOIN pg_policy ON polrelid = c.oid"""

_FUNCTIONS = f"""SELECT 'function ' || p.oid::regprocedure,
    row(hashtextextended(prosrc, 0), proparallel, {_access("proacl", "'f'", "proowner")},
        (SELECT to_jsonb(a) FROM pg_aggregate a WHERE aggfnoid = p.oid))::text,
    CASE WHEN prokind <> 'a' THEN hashtextextended(pg_get_functiondef(p.oid), 0)::text END
FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace
WHERE p.oid >= {FIRST_USER_OID} AND {USER_SCHEMA}"""

# Arrays, and the row types of tables, come with what they are of.
_TYPES = f"""SELECT 'type ' || t.oid::regtype,
    row(typtype, typnotnull, typlen, typinput, typoutput, typreceive, typsend, typstorage,
        typcollation::regcollation, format_type(typbasetype, typtypmod),
        {_access("typacl", "'T'", "typowner")},
        array(SELECT enumlabel FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder),
        (SELECT to_jsonb(r) FROM pg_range r WHERE rngtypid = t.oid))::text,
    typdefault
FROM pg_type t JOIN pg_namespace n ON n.oid = typnamespace
WHERE {USER_SCHEMA} AND NOT (typlen = -1 AND typelem <> 0 AND typtype = 'b')
AND (typrelid = 0 OR (SELECT relkind FROM pg_class WHERE oid = typrelid) = 'c')"""

_SCHEMAS = f"""SELECT 'schema ' || nspname, row({_access("nspacl", "'n'", "nspowner")})::text, ''
FROM pg_namespace WHERE {USER_SCHEMA}"""

_EXTENSIONS = """SELECT 'extension ' || extname,
    row(extversion, extnamespace::regnamespace,
        (SELECT count(*) FROM pg_depend WHERE refclassid = 'pg_extension'::regclass
            AND refobjid = e.oid AND deptype IN ('e', 'x')))::text, ''
FROM pg_extension e"""

_STATISTICS = f"""SELECT {_identity("'pg_statistic_ext'::regclass", "s.oid")},
    row(stxowner::regrole, stxstattarget)::text, pg_get_statisticsobjdef(s.oid)
FROM pg_statistic_ext s"""

_COMMENTS = f"""SELECT 'comment on ' || {_identity("classoid", "objoid", "objsubid")},
    description, ''
FROM pg_description
WHERE objoid >= {FIRST_USER_OID}
OR (classoid = 'pg_namespace'::regclass AND objoid = to_regnamespace('public'))"""

_LABELS = f"""SELECT provider || ' label on ' || {_identity("classoid", "objoid", "objsubid")},
    label, ''
FROM pg_seclabel"""

_BUILT_IN_PRIVILEGES = f"""SELECT 'privileges on built-in objects',
    sum(hashtextextended(oid || {_sorted("privileges")}::text, 0))::text, ''
FROM (SELECT oid, relacl FROM pg_class UNION ALL SELECT oid, proacl FROM pg_proc)
    o (oid, privileges)
WHERE oid < {FIRST_USER_OID} AND privileges IS NOT NULL"""

_SETTINGS = f"""SELECT 'setting ' || split_part(setting, '=', 1)
        || coalesce(' of role ' || nullif(setrole, 0)::regrole, ''), setting, ''
FROM pg_db_role_setting, unnest(setconfig) setting WHERE setdatabase = {_THIS_DATABASE}"""

_LOCALE = """SELECT 'the locale of the database',
    row(encoding, datcollate, datctype, facts -> 'datlocprovider', facts -> 'daticulocale',
        facts -> 'datlocale', facts -> 'daticurules')::text, ''
FROM pg_database d, to_jsonb(d) facts WHERE datname = current_database()"""

_PUBLISHED_TABLES = """SELECT 'table ' || schemaname || '.' || tablename || ' in publication '
    || pubname, '', to_jsonb(p)::text
FROM pg_publication_tables p"""

_SUBSCRIPTIONS = f"""SELECT 'subscription ' || subname, row(subenabled, subpublications)::text, ''
FROM pg_subscription WHERE subdbid = {_THIS_DATABASE}"""

# The options hold passwords, and a fingerprint is cached in a file.
_USER_MAPPINGS = """SELECT 'user mapping for ' || usename || ' on server ' || srvname,
    encode(sha256(textsend(umoptions::text)), 'hex'), ''
FROM pg_user_mappings"""

_TEXT_SEARCH_MAPS = f"""SELECT 'dictionaries of ' || mapcfg::regconfig,
    string_agg(row(maptokentype, mapdict::regdictionary)::text, ''
        ORDER BY maptokentype, mapseqno), ''
FROM pg_ts_config_map WHERE mapcfg >= {FIRST_USER_OID} GROUP BY mapcfg"""

# Rarer objects, whose row in the catalog says all about them in every version.
_PLAIN_CATALOGS = (
    "pg_am",
    "pg_amop",
    "pg_amproc",
    "pg_cast",
    "pg_collation",
    "pg_conversion",
    "pg_default_acl",
    "pg_event_trigger",
    "pg_foreign_data_wrapper",
    "pg_foreign_server",
    "pg_language",
    "pg_opclass",
    "pg_operator",
    "pg_opfamily",
    "pg_publication",
    "pg_transform",
    "pg_ts_config",
    "pg_ts_dict",
    "pg_ts_parser",
    "pg_ts_template",
)


def definitions(server_version: int) -> str:
    compression = "NULL"
    if server_version >= 140000:
        compression = "attcompression"
    queries = [
        _TABLES,
        _COLUMNS.format(compression=compression),
        _INDEXES,
        _CONSTRAINTS,
        _TRIGGERS,
        _RULES,
        _POLICIES,
        _FUNCTIONS,
        _TYPES,
        _SCHEMAS,
        _EXTENSIONS,
        _STATISTICS,
        _COMMENTS,
        _LABELS,
        _BUILT_IN_PRIVILEGES,
        _SETTINGS,
        _LOCALE,
        _PUBLISHED_TABLES,
        _SUBSCRIPTIONS,
        _USER_MAPPINGS,
        _TEXT_SEARCH_MAPS,
    ]
    for catalog in _plain_catalogs(server_version):
        name = _identity(f"'{catalog}'::regclass", "o.oid")
        queries.append(
            f"""SELECT {name}, (to_jsonb(o) - 'oid' - 'collversion')::text, ''
            FROM {catalog} o WHERE o.oid >= {FIRST_USER_OID}"""
        )
    return "\nUNION ALL ".join(queries)


def names_by_oid(server_version: int) -> str:
    """A name for each object that a catalog row may refer to by a number, which is by chance."""
    catalogs = ["pg_class", "pg_proc", "pg_type", *_plain_catalogs(server_version)]
    queries = [
        "SELECT oid::text, rolname::text FROM pg_roles",
        # The public schema has a fixed number only until it is made anew.
        "SELECT oid::text, nspname::text FROM pg_namespace",
    ]
    for catalog in catalogs:
        name = _identity(f"'{catalog}'::regclass", "o.oid")
        queries.append(f"SELECT o.oid::text, {name} FROM {catalog} o WHERE oid >= {FIRST_USER_OID}")
    return "\nUNION ALL ".join(queries)


def _plain_catalogs(server_version: int) -> tuple[str, ...]:
    if server_version >= 150000:
        return (*_PLAIN_CATALOGS, "pg_publication_namespace")
    return _PLAIN_CATALOGS
