"""An agent's repair loop on heal's Python API.

Run it in a repository as `agent_loop.py FILE COMMAND...`. It appends its guesses to the Python
FILE, so try it on a copy. `propose_fix` stands in for the model, and never gets anywhere, so heal
ends the loop.
"""

import sys

import heal_check


def propose_fix(path: str, result: heal_check.Result, number: int) -> str:
    with open(path, "a", encoding="utf-8") as file:
        file.write(f"GUESS = {number}\n")
    return f"guess {number} at {result.failed[0]}"


def repair(path: str, command: list[str]) -> int:
    result = heal_check.run(command)
    for number in range(1, 20):
        if result.exit_code == 0:
            return 0
        hypothesis = propose_fix(path, result, number)
        answer = heal_check.would_run(command)
        if answer.exit_code:
            print(answer.message)
            break
        result = heal_check.run(command, hypothesis=hypothesis)
    for streak in heal_check.streaks():
        used = f"{streak.charged} of {streak.max_attempts} attempts"
        print(f"{streak.test}: {used}, ticket {streak.ticket}")
    return 1


if __name__ == "__main__":
    sys.exit(repair(sys.argv[1], sys.argv[2:]))
