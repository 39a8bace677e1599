-- Everything that the owner of a database can put in it, on any supported version.
CREATE SCHEMA billing;
CREATE EXTENSION citext;
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TYPE pair AS (a int, b text);
CREATE TYPE span AS RANGE (subtype = time);
CREATE DOMAIN positive AS int DEFAULT 1 CONSTRAINT above_zero CHECK (VALUE > 0);
CREATE COLLATION plain (locale = 'C');
CREATE SEQUENCE tickets INCREMENT 5 START 100;
CREATE TABLE users (
    id serial PRIMARY KEY,
    gone int,
    email citext UNIQUE,
    t text COLLATE plain,
    state varchar(9) CHECK (state IN ('new', 'old')),
    feeling mood DEFAULT 'glad',
    score float8 DEFAULT 0.1,
    photo bytea DEFAULT '\xff00',
    twice int GENERATED ALWAYS AS (id * 2) STORED
) WITH (fillfactor = 90);
ALTER TABLE users DROP gone;
INSERT INTO users (email, t) VALUES ('admin@example.com', E'tab\t\\.\né');
CREATE TABLE billing.invoices (
    id int GENERATED ALWAYS AS IDENTITY, payer int REFERENCES users ON DELETE CASCADE DEFERRABLE,
    amount positive, parts pair[], during span);
INSERT INTO billing.invoices (payer, parts) VALUES (1, ARRAY[(1, 'a')::pair]);
CREATE UNLOGGED TABLE "odd""name%" ("a:b" text);
INSERT INTO "odd""name%" VALUES ('COMMIT;'), ('COMMIT;');
CREATE TABLE events (k int PRIMARY KEY) PARTITION BY LIST (k);
CREATE TABLE first_events PARTITION OF events FOR VALUES IN (1);
INSERT INTO events VALUES (1);
CREATE TABLE animals (name text);
CREATE TABLE cats () INHERITS (animals);
CREATE INDEX named ON users (lower(t)) WHERE state IN ('new', 'old');
CREATE STATISTICS together ON t, state FROM users;
CREATE VIEW emails WITH (security_barrier) AS SELECT email FROM users;
CREATE MATERIALIZED VIEW one AS SELECT 1 AS n;
CREATE FUNCTION next_one(a int) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT a + 1';
CREATE FUNCTION untouched() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN new; END';
CREATE PROCEDURE flush() LANGUAGE plpgsql AS $$BEGIN
COMMIT;
END$$;
CREATE AGGREGATE total(int) (sfunc = int4pl, stype = int, initcond = '0');
CREATE OPERATOR @+ (function = next_one, rightarg = int);
CREATE FUNCTION as_number(mood) RETURNS int LANGUAGE sql AS 'SELECT 1';
CREATE CAST (mood AS int) WITH FUNCTION as_number(mood);
CREATE TRIGGER watching BEFORE UPDATE ON users FOR EACH ROW EXECUTE FUNCTION untouched();
CREATE RULE keeping AS ON DELETE TO animals DO INSTEAD NOTHING;
ALTER TABLE animals ENABLE ROW LEVEL SECURITY;
CREATE POLICY visible ON animals USING (name <> '');
CREATE TEXT SEARCH CONFIGURATION words (copy = english);
CREATE PUBLICATION feed FOR TABLE billing.invoices WITH (publish = 'insert');
GRANT SELECT ON users TO PUBLIC;
GRANT UPDATE (t) ON users TO PUBLIC;
ALTER DEFAULT PRIVILEGES IN SCHEMA billing GRANT SELECT ON TABLES TO PUBLIC;
COMMENT ON TABLE users IS 'People';
COMMENT ON COLUMN users.t IS 'Anything';
SELECT lo_from_bytea(4242, '\xff00');
DO $$ BEGIN
    EXECUTE format('ALTER DATABASE %I SET search_path = public, billing', current_database());
END $$;
