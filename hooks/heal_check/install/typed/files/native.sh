#!/bin/sh
# Stands on PATH for a runner that is a program of its own, such as go. `heal env` fills in the
# actions under which it runs tests.
actions=
here=${0%/*}
program=${0##*/}

if [ -n "$HEAL_TYPED" ] && [ -z "$HEAL_ACTIVE" ]; then
    for action in $actions; do
        # An option with its value may come first, as in `go -C web test`.
        case $action in "$1" | "$2" | "$3")
            "$here/../hand-over" --ready && exec "$here/../hand-over" "$program" "$@"
            break
        esac
    done
fi

later=$PATH:
later=${later##*"$here":}
if ! real=$(PATH=${later%:} command -v "$program"); then
    echo "$program: not found" >&2
    exit 127
fi
exec "$real" "$@"
