has redis-server || from_debian redis-server
has mariadbd || [ -x /usr/sbin/mariadbd ] || from_debian mariadb-server
