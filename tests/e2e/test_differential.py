"""Seeded random edits, judged by each language's own tools: none that changes behaviour may be called cosmetic."""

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
const compile = (source) => { try { return transformSync(source, options).code } catch { return null } };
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
			if field := reflect.ValueOf(node).Elem().FieldByName(name); field.Kind() == reflect.String {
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


def cosmetic_edits(suffix, comment, count=4000):
    """The sample, followed by those of its random edits that heal calls cosmetic."""
    source = (ROOT / f"tests/fixtures/differential/sample.{suffix.rstrip('x')}.txt").read_text()
    generator, form = random.Random(7), normal_form(f"a.{suffix}", source.encode())
    edges = [match.start() for match in re.finditer(r"\b|\W", source)]
    edits = set()
    for _ in range(count):
        start, end = sorted(generator.sample(edges, 2))
        end = min(
            end, generator.choice([edge for edge in edges if start < edge < start + 25] or [end])
        )
        piece = generator.choice([*PIECES, comment])
        inserted, removed = (
            source[:start] + piece + source[start:],
            source[:start] + source[start + 1 :],
        )
        replaced, wrapped = (
            source[:start] + piece + source[start + 1 :],
            f"{source[:start]}({source[start:end]}){source[end:]}",
        )
        unwrapped = source[:start] + re.sub(r"\(([^()]*)\)", r"\1", source[start:], count=1)
        edits.add(generator.choice([inserted, removed, replaced, wrapped, unwrapped]))
    found = [
        edit
        for edit in sorted(edits - {source})
        if normal_form(f"a.{suffix}", edit.encode()) == form
    ]
    assert form is not None
    assert 100 < len(found) < len(edits) / 2
    return [source, *found]


def assert_same(sources, results):
    """An edit that no longer compiles is outside the promise: after a compile error, the gate compares bytes."""
    assert results[0] is not None
    assert sum(result is not None for result in results) > 100
    hidden = [
        source
        for source, result in zip(sources, results, strict=True)
        if result not in (None, results[0])
    ]
    assert not hidden, "\n".join(
        line
        for source in hidden
        for line in source.splitlines()
        if line not in sources[0].splitlines()
    )


def test_python():
    def behaviour(code):
        constants = [
            behaviour(value) if isinstance(value, types.CodeType) else repr(value)
            for value in code.co_consts
        ]
        steps = [
            step
            for step in zip(code.co_code[::2], code.co_code[1::2], strict=True)
            if opname[step[0]] != "NOP"
        ]
        return (
            [
                (opname[op], 0 if "JUMP" in opname[op] or "FOR_" in opname[op] else arg)
                for op, arg in steps
            ],
            constants,
            code.co_names,
            code.co_varnames,
        )

    sources = cosmetic_edits("py", "  # why\n")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # Compiled from a tree with every line at 1, since bytecode differs a little with where the lines break.
        assert_same(sources, [behaviour(compile(flat(source), "", "exec")) for source in sources])


def flat(source):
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
