"""An agent's repair loop on heal's Python API. Run it in a repository, with the test command as its arguments.

`propose_fix` stands in for the model. It never gets anywhere, so heal ends the loop.
"""

import sys
from pathlib import Path

import heal_check


def propose_fix(result: heal_check.Result, number: int) -> str:
    Path("guess.py").write_text(f"GUESS = {number}\n")
    return f"guess {number} at {result.failed[0]}"


def repair(command: list[str]) -> int:
    result = heal_check.run(command)
    for number in range(1, 100):
        if result.exit_code == 0:
            return 0
        hypothesis = propose_fix(result, number)
        if (answer := heal_check.would_run(command)).exit_code:
            print(answer.message)
            break
        result = heal_check.run(command, hypothesis=hypothesis)
    for streak in heal_check.streaks():
        print(
            f"{streak.test}: {streak.charged} of {streak.max_attempts} attempts, ticket {streak.ticket}"
        )
    return 1


if __name__ == "__main__":
    sys.exit(repair(sys.argv[1:]))
