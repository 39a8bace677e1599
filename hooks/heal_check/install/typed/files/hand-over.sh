#!/bin/sh
# `hand-over --ready` succeeds if this repository has adopted heal, and its heal works.
# `hand-over COMMAND...` then gives that command to heal.
places=$(git rev-parse --show-toplevel --git-common-dir 2>/dev/null) || exit 1
newline='
'
heal=${places%"$newline"*}/.heal/heal
[ -x "$heal" ] || heal=${places##*"$newline"}/../.heal/heal # A linked worktree uses the main one's.
[ "$1" = --ready ] || exec "$heal" hook typed "$@"
[ -x "$heal" ] && [ "$("$heal" hook ready 2>/dev/null </dev/null)" = ready ]
