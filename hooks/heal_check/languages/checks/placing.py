"""Ties a term to the lines of the tree-sitter node that it was lowered from."""

from tree_sitter import Node

from heal_check.languages.treesitter import last_line_of, line_of
from heal_check.model.terms import Term


def placed(term: Term, node: Node) -> Term:
    return term.placed(line_of(node), last_line_of(node))
