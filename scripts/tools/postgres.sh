has initdb || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || from_debian postgresql
has sqlite3 || from_debian sqlite3
# The oldest and the newest server that heal supports. Each is also tried with another's client.
from_conda servers/postgres13 initdb postgresql=13
from_conda servers/postgres18 initdb postgresql=18
