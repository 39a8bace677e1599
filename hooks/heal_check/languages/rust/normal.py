"""The normal form of Rust: the nesting and tokens of its tree, less what rustfmt may change."""

from itertools import groupby, pairwise

from tree_sitter import Node

from heal_check.languages.rust import syntax
from heal_check.languages.treesitter import field, parts, raw

Item = Node | bytes | str
_JUMPS = ("return_expression", "break_expression", "continue_expression")
_TUPLES = ("tuple_expression", "tuple_pattern", "tuple_type")


def normal_form(path: str, source: bytes, *, code_only: bool = False) -> object:
    # The examples in doc comments are run as tests.
    keeps_docs = not code_only or b"```" in source
    return _form(syntax.parse(source), keeps_docs)


def _form(root: Node, keeps_docs: bool) -> list[bytes | str]:
    form: list[bytes | str] = []
    # Not recursive, since one long sum is deeper than the stack.
    pending: list[Item] = [root]
    while pending:
        item = pending.pop()
        if not isinstance(item, Node):
            form.append(item)
        elif item.type in syntax.COMMENTS:
            if keeps_docs and field(item, "doc"):
                form.append(raw(item).rstrip())
        elif item.type in syntax.LITERALS or not item.child_count:
            form.append(raw(item).replace(b"\r\n", b"\n"))
        else:
            pending += reversed(_expand(item))
    return form


def _expand(node: Node) -> list[Item]:
    inner = parts(node)
    if _only_wraps(node):
        return [inner[0]]
    if node.type == "use_list":
        return [node.type, *sorted(inner, key=_squeezed), "end"]
    children = [child for child in node.children if not _is_optional(node, child)]
    if node.type in ("source_file", "declaration_list"):
        children = _with_sorted_imports(children)
    return [node.type, *children, *_hidden_text(node), "end"]


def _only_wraps(node: Node) -> bool:
    """Whether rustfmt adds and removes a node: braces around one expression, or a semicolon."""
    inner = parts(node)
    if len(inner) != 1 or node.parent is None:
        return False
    if node.type == "expression_statement":
        return inner[0].type in _JUMPS
    if node.type == "use_list":
        return raw(inner[0]) != b"self"
    if node.type != "block" or node.parent.type not in ("match_arm", "closure_expression"):
        return False
    is_expression = not raw(inner[0]).endswith(b";") and not inner[0].type.endswith("_item")
    return is_expression and not field(node.parent, "return_type")


def _is_optional(parent: Node, token: Node) -> bool:
    """Whether a comma could be left out."""
    if token.type != ",":
        return False
    if parent.type == "match_arm":
        # Without a block before it, a missing comma is an error, which no form is made of.
        return True
    following = token.next_sibling
    while following and following.type in syntax.COMMENTS:
        following = following.next_sibling
    if following and following.type not in (")", "]", "}", ">"):
        return False
    if parent.type == "token_tree":
        # A macro decides for itself what a comma means. rustfmt adds one only in `vec!`.
        return raw(field(parent.parent, "macro")) == b"vec"
    return parent.type not in _TUPLES or len(parts(parent)) > 1


def _with_sorted_imports(children: list[Node]) -> list[Node]:
    """rustfmt sorts each run of `use` declarations. One under an attribute stays with it."""
    result: list[Node] = []
    for is_import, group in groupby(children, lambda node: node.type == "use_declaration"):
        run = list(group)
        if is_import and result and result[-1].type == "attribute_item":
            result.append(run.pop(0))
        result += sorted(run, key=_squeezed) if is_import else run
    return result


def _squeezed(node: Node) -> list[bytes]:
    """A key that does not depend on the layout or the order of what a node holds."""
    return sorted(raw(node).translate(bytes.maketrans(b"{},;", b"    ")).split())


def _hidden_text(node: Node) -> list[bytes]:
    """What stands between the children of a macro's tokens, should the grammar not list it."""
    if not node.type.startswith("token_"):
        return []
    content = raw(node)
    gaps = (
        content[first.end_byte - node.start_byte : second.start_byte - node.start_byte].strip()
        for first, second in pairwise(node.children)
    )
    return [gap for gap in gaps if gap]
