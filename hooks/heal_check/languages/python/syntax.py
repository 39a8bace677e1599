"""Parses Python with the interpreter's own parser. The safe fallback for newer syntax is to compare bytes."""

import ast
import sys
import warnings

from heal_check.languages import Unparsed

Function = ast.FunctionDef | ast.AsyncFunctionDef


def parse(source: bytes) -> ast.Module:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source)
    except SyntaxError as error:
        version = f"{sys.version_info[0]}.{sys.version_info[1]}"
        raise Unparsed(f"{error.msg}, in Python {version}", error.lineno or 1) from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise Unparsed(str(error) or "it is nested too deeply") from None


def encoding(source: bytes) -> str:
    if source.isascii() and b"coding" not in source[:200]:
        return "utf-8"
    from tokenize import detect_encoding

    return detect_encoding(iter(source.splitlines(keepends=True)[:2]).__next__)[0].removesuffix(
        "-sig"
    )
