"""Seeded random edits, judged by each language's own tools.

None that changes behaviour may be called cosmetic.
"""

import ast
import json
import random
import re
import types
import warnings
from dis import opname

import pytest

from heal_check.changes.semantic import normal_form
from support import ROOT

PIECES = [" ", "\n", "\n  ", ";", ",", "(", ")", "'", '"', "0", ".", "\\\n"]
ESBUILD = """
const { transformSync } = require("esbuild");
const [loader, sources] = JSON.parse(require("fs").readFileSync(0, "utf8"));
const options = { loader, minifyWhitespace: true, minifySyntax: true };
const compile = (source) => {
  try { return transformSync(source, options).code } catch { return null }
};
console.log(JSON.stringify(sources.map(compile)));
"""
GO_JUDGE = """package main

import ("encoding/json"; "go/ast"; "go/parser"; "go/token"; "os"; "reflect"; "strings")

// The syntax tree without positions or parentheses, whose effect is in the nesting.
func describe(source string) any {
	file, err := parser.ParseFile(token.NewFileSet(), "", source, parser.SkipObjectResolution)
	if err != nil { return nil }
	var out strings.Builder
	var parens []bool
	ast.Inspect(file, func(node ast.Node) bool {
		if node == nil {
			if !parens[len(parens)-1] { out.WriteString(")") }
			parens = parens[:len(parens)-1]
			return true
		}
		_, skip := node.(*ast.ParenExpr)
		if _, empty := node.(*ast.EmptyStmt); empty { skip = true }
		parens = append(parens, skip)
		if skip { return true }
		out.WriteString(reflect.TypeOf(node).String() + "(")
		for _, name := range []string{"Name", "Value", "Op", "Tok", "Dir"} {
			field := reflect.ValueOf(node).Elem().FieldByName(name)
			if field.Kind() == reflect.String {
				out.WriteString(field.String())
			} else if field.Kind() == reflect.Int { out.WriteByte(byte(32 + field.Int())) }
		}
		return true
	})
	return out.String()
}

func main() {
	var sources []string
	json.NewDecoder(os.Stdin).Decode(&sources)
	var results []any
	for _, source := range sources { results = append(results, describe(source)) }
	json.NewEncoder(os.Stdout).Encode(results)
}
"""


def random_edit(source, edges, pieces, generator):
    """Insert, remove or replace something at the edge of a token, or move parentheses."""
    start, end = sorted(generator.sample(edges, 2))
    nearby = [edge for edge in edges if start < edge < start + 25]
    end = min(end, generator.choice(nearby or [end]))
    piece = generator.choice(pieces)
    endings = [
        piece + source[start:],
        source[start + 1 :],
        piece + source[start + 1 :],
        f"({source[start:end]}){source[end:]}",
        re.sub(r"\(([^()]*)\)", r"\1", source[start:], count=1),
    ]
    return source[:start] + generator.choice(endings)


def cosmetic_edits(suffix, comment, count=4000):
    """The sample, followed by those of its random edits that heal calls cosmetic."""
    source = (ROOT / f"tests/fixtures/differential/sample.{suffix.rstrip('x')}.txt").read_text()
    path = f"a.{suffix}"
    form = normal_form(path, source.encode())
    assert form is not None
    generator = random.Random(7)
    edges = [match.start() for match in re.finditer(r"\b|\W", source)]
    edits = {random_edit(source, edges, [*PIECES, comment], generator) for _ in range(count)}
    found = [edit for edit in sorted(edits - {source}) if normal_form(path, edit.encode()) == form]
    assert 100 < len(found) < len(edits) / 2
    return [source, *found]


def assert_same(sources, results):
    """An edit that does not compile is no concern: after a compile error, bytes are compared."""
    assert results[0] is not None
    assert sum(result is not None for result in results) > 100
    for source, result in zip(sources, results, strict=True):
        new_lines = set(source.splitlines()) - set(sources[0].splitlines())
        assert result in (None, results[0]), new_lines


def behaviour(code):
    """A code object's instructions, constants and names, without the distances of its jumps."""
    if not isinstance(code, types.CodeType):
        return repr(code)
    steps = []
    for operation, argument in zip(code.co_code[::2], code.co_code[1::2], strict=True):
        name = opname[operation]
        if "JUMP" in name or "FOR_" in name:
            steps.append(name)
        elif name != "NOP":
            steps.append((name, argument))
    return steps, list(map(behaviour, code.co_consts)), code.co_names, code.co_varnames


def test_python():
    sources = cosmetic_edits("py", "  # why\n")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert_same(sources, [behaviour(compile(flat(source), "", "exec")) for source in sources])


def flat(source):
    """The tree with all on line 1, since bytecode differs a little with where lines break."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if hasattr(node, "lineno"):
            node.lineno = node.end_lineno = 1
            node.col_offset = node.end_col_offset = 0
    return tree


@pytest.mark.parametrize("suffix", ["jsx", "ts"])
def test_javascript(node, suffix):
    sources = cosmetic_edits(suffix, "/* why\n */")
    assert_same(
        sources, node.run("node", "-e", ESBUILD, data=json.dumps([suffix, sources]), code=0).json()
    )


def test_go(go):
    go.write("judge.go", GO_JUDGE)
    sources = cosmetic_edits("go", "/* why\n */")
    assert_same(sources, go.run("go", "run", "judge.go", data=json.dumps(sources), code=0).json())
