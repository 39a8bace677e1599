has initdb || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || from_debian postgresql
