from_conda newest/node node nodejs=24 # It has node:sqlite. Out of the way of the usual one.
from_npm tests/fixtures/node-sqlite
