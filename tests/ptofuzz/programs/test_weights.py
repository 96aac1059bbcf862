"""Every weight of the generator stands in `weights/`, and every weight there is used."""

import ast
from pathlib import Path

import pytest

from ptofuzz.programs.generate import weights

TABLE = Path(weights.__file__).parent
SOURCES = {path: path.read_text() for path in TABLE.parent.rglob("*.py") if path.parent != TABLE}
NODES = [node for source in SOURCES.values() for node in ast.walk(ast.parse(source))]


def method(node):
    return getattr(node.func, "attr", None) if isinstance(node, ast.Call) else None


def has_number(node):
    return any(isinstance(each, ast.Constant) and type(each.value) in (int, float) for each in ast.walk(node))


def repeats(node):
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return len(set(node.value)) < len(node.value)
    if isinstance(node, ast.Tuple | ast.List):
        spread = [each.value for each in node.elts if isinstance(each, ast.Starred)]
        return len({*map(ast.dump, node.elts)}) < len(node.elts) or any(map(repeats, spread))
    if isinstance(node, ast.IfExp):
        return repeats(node.body) or repeats(node.orelse)
    if isinstance(node, ast.BinOp):
        return isinstance(node.op, ast.Mult) or repeats(node.left) or repeats(node.right)
    return False


def is_weight(node, reads_the_table):
    if isinstance(node, ast.Compare):
        return method(node.left) in ("below", "between", "random")
    if method(node) == "chance" and ast.unparse(node.func).endswith("choices.chance") and not reads_the_table:
        return True
    if method(node) in ("chance", "uses", "weighted"):
        return any(map(has_number, [*node.args, *node.keywords]))
    return method(node) == "pick" and repeats(node.args[0])


def inline_weights(source, reads_the_table=False):
    return [ast.unparse(node) for node in ast.walk(ast.parse(source)) if is_weight(node, reads_the_table)]


def test_no_weight_is_inline():
    for path, source in SOURCES.items():
        assert not inline_weights(source, path.name in ("builder.py", "program.py")), path


@pytest.mark.parametrize(
    "line",
    [
        "b.choices.chance(25)",
        "b.choices.chance(_OFTEN)",
        "b.uses('slack', 50)",
        "b.choices.weighted({'a': 3, 'b': 1})",
        "b.choices.pick((1, 1, 2))",
        "b.choices.pick(['a'] * 3 + ['b'])",
        "b.choices.below(10) < 3",
    ],
)
def test_an_inline_weight_is_noticed(line):
    assert inline_weights(line)


def test_the_table_has_the_names_that_are_asked_for_and_no_others():
    words = {node.value for node in NODES if isinstance(node, ast.Constant)}
    asked = [
        (method(node), *(each.value for each in node.args))
        for node in NODES
        if method(node) in ("chance", "uses") and all(isinstance(each, ast.Constant) for each in node.args)
    ]
    assert {names[0] for kind, *names in asked if kind == "chance"} <= weights.CHANCES.keys() <= words
    assert {names[0] for kind, *names in asked if kind == "uses"} <= weights.EVERY_TOGGLE.keys()
    places = {
        (name, place) for name, row in weights.EVERY_TOGGLE.items() for place in row.places.keys() - {"usual"}
    }
    assert places == {tuple(names) for _, *names in asked if len(names) == 2}
