has redis-server || from_debian redis-server
has mariadbd || [ -x /usr/sbin/mariadbd ] || from_debian mariadb-server
has mariadb-dump || from_debian mariadb-client

# Debian has neither. They go one folder down, where their `mysqld` and `redis-server` cannot be
# mistaken for MariaDB's and Redis's.
from_conda servers/mysql mysqld mysql-server=8.4 mysql-client=8.4
from_conda servers/valkey valkey-server valkey-server
