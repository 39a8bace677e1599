"""`heal agent-hook NAME`. Whatever goes wrong, it exits 0 with no opinion."""

import sys

from heal_check import system
from heal_check.agents.registry import AGENTS


def main(argv: list[str]) -> int:
    if len(argv) != 1 or argv[0] not in AGENTS:
        names = "|".join(AGENTS)
        system.say(f"usage: heal agent-hook {names}, with the agent's JSON on standard input.")
        return 0
    try:
        import json

        from heal_check.agents.hook import respond

        reply = respond(argv[0], sys.stdin.buffer.read())
        if reply is not None:
            print(json.dumps(reply), flush=True)
    except Exception:
        pass
    return 0
