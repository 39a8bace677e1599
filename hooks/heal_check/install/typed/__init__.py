"""Typed commands: under the exports of `heal env`, a runner hands itself over to `heal run`."""
