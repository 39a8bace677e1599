#!/bin/sh
# `hand-over --ready` succeeds if this repository has adopted heal, and its heal works.
# `hand-over COMMAND...` then gives that command to heal.
home=$PWD/.heal
if [ ! -x "$home/heal" ] || [ ! -e .git ]; then
    places=$(git rev-parse --show-toplevel --git-common-dir 2>/dev/null) || exit 1
    newline='
'
    home=${places%"$newline"*}/.heal
    # A linked worktree uses the main one's.
    [ -x "$home/heal" ] || home=${places##*"$newline"}/../.heal
fi
[ "$1" = --ready ] || exec "$home/heal" hook typed "$@"
[ -x "$home/heal" ] || exit 1

# Starting heal only to see that it starts would slow every run. So heal lists the files that it
# started from, and is asked again only once one of them has changed or gone.
proof=$home/cache/started-from
is_proved() {
    [ -s "$proof" ] && [ "$proof" -nt "$home/heal" ] || return 1
    while IFS= read -r file; do
        [ -e "$file" ] && [ "$proof" -nt "$file" ] || return 1
    done <"$proof"
}
is_proved || [ "$("$home/heal" hook ready "$proof" 2>/dev/null </dev/null)" = ready ]
