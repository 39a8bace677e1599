name: heal-check
description: Refuses an unearned skip or a weakened test, and sums the change up for its reviewer. Or rechecks the disabled tests.
inputs:
  command:
    description: check or recheck
    default: check
  range:
    description: The commits to check. By default, those of the pull request, merge group or push.
    default: ""
  run:
    description: Set it to true to run the base's version of each test that checks less. Install the project first.
    default: "false"
  sarif:
    description: A file to write the findings to, as SARIF.
    default: ""
  python:
    description: The interpreter for heal, 3.11 or later, and as new as the project's syntax.
    default: python3
runs:
  using: composite
  steps:
    - shell: bash
      env:
        HEAL_COMMAND: ${{ inputs.command }}
        HEAL_RANGE: ${{ inputs.range }}
        HEAL_BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
        HEAL_RUN: ${{ inputs.run }}
        HEAL_SARIF: ${{ inputs.sarif }}
        HEAL_PYTHON: ${{ inputs.python }}
      run: |
        venv="$RUNNER_TEMP/heal-check"
        "$HEAL_PYTHON" -m venv "$venv"
        if [ "$HEAL_COMMAND" = recheck ]; then
          "$venv/bin/pip" install -q "${GITHUB_ACTION_PATH}[all]"
          exec "$venv/bin/heal" recheck
        fi
        options=(--format github)
        package="$GITHUB_ACTION_PATH"
        if [ "$HEAL_RUN" = true ]; then
          options+=(--run)
          # The tests get copies of the project's stores, which takes their drivers.
          package="${GITHUB_ACTION_PATH}[all]"
        fi
        if [ -n "$HEAL_SARIF" ]; then options+=(--sarif "$HEAL_SARIF"); fi
        if [ -n "$GITHUB_STEP_SUMMARY" ]; then options+=(--summary "$GITHUB_STEP_SUMMARY"); fi
        "$venv/bin/pip" install -q "$package"
        # After a forced push the old tip is gone. The zeros of a new branch then mean "since the default branch".
        if [ "$GITHUB_EVENT_NAME" = push ] && ! git cat-file -e "$HEAL_BASE" 2>/dev/null; then HEAL_BASE=0; fi
        "$venv/bin/heal" check --range "${HEAL_RANGE:-${HEAL_BASE:-0}..HEAD}" "${options[@]}"
