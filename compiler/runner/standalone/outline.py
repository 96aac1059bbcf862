"""The definitions at the top level of a file, and which of them name each other."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from compiler.runner.standalone.tokens import Site, Tokens

_ON_DEVICE = frozenset(("AICORE", "__aicore__", "aicore", "__global__", "PTO_INTERNAL", "PTO_INST"))
_NOT_NAMES = ("__attribute__", "decltype", "alignas", "__mix__", "requires", "sizeof", "static_assert")
_TYPE_KEYWORDS = ("struct", "class", "union", "enum", "using")


@dataclass(frozen=True, eq=False)
class Definition:
    """A function, an explicit instantiation of one, a type or a variable."""

    name: str
    scope: str
    """Its namespaces, each with `::` after it."""
    span: range
    """The positions of its tokens."""
    specifiers: frozenset[str]
    """The words before its name."""
    is_template: bool
    callee: range = range(0)
    """A function's name with any template arguments. Its parameters follow."""
    body: range = range(0)
    """A function's, with the braces."""

    @property
    def is_on_device(self) -> bool:
        return not _ON_DEVICE.isdisjoint(self.specifiers)

    @property
    def is_instantiation(self) -> bool:
        return bool(self.callee) and not self.body and "template" in self.specifiers


class Outline:
    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self.definitions = list(self._scan(0, len(tokens.words), ""))
        self.by_name: dict[str, list[Definition]] = defaultdict(list)
        for each in self.definitions:
            self.by_name[each.name].append(each)
        self._words = {
            each: frozenset(tokens.words[each.span.start : each.span.stop]) for each in self.definitions
        }

    def words(self, definition: Definition) -> frozenset[str]:
        return self._words[definition]

    def is_empty(self, name: str) -> bool:
        return [len(each.body) for each in self.by_name.get(name, ()) if each.body] == [len("{}")]

    def reach(self, starts: Iterable[Definition]) -> set[Definition]:
        """Return these definitions and all that they name, at any remove."""
        found, pending = set(), list(starts)
        while pending:
            if (each := pending.pop()) not in found:
                found.add(each)
                names = self._words[each] & self.by_name.keys()
                pending += (
                    other for name in names for other in self.by_name[name] if not other.is_instantiation
                )
        return found

    def loops(self) -> list[tuple[Site, range]]:
        """Return each loop with its tokens. One without braces ends with its first statement or block."""
        tokens, found = self.tokens, []
        for at, word in enumerate(tokens.words):
            if word in ("for", "while", "do"):
                end = at
                while tokens[end] not in ("", ";", "{"):
                    end = tokens.after(end)
                span = range(at, tokens.after(end))
                found.append((tokens.site(at, tokens.spelled(at, end)), span))
        return found

    def _scan(self, at: int, stop: int, scope: str) -> Iterator[Definition]:
        tokens = self.tokens
        while at < stop:
            first = at
            while at < stop and tokens[at] not in ("{", ";"):
                at = max(tokens.after(at), tokens.after_angles(at) if tokens[at - 1] == "template" else 0)
            head = tokens.words[first:at]
            if tokens[at] == "{" and ("namespace" in head[:2] or head == ["extern", '"C"']):
                name = "".join(head[head.index("namespace") + 1 :]) if "namespace" in head else ""
                yield from self._scan(at + 1, tokens.after(at) - 1, scope + (name and f"{name}::"))
                at = tokens.after(at)
            else:
                definition = self._definition(first, at, stop, scope)
                yield definition
                at = definition.span.stop

    def _definition(self, first: int, head_end: int, stop: int, scope: str) -> Definition:
        tokens, start = self.tokens, first
        while tokens[start] == "template" and tokens.after_angles(start + 1) > start + 1:
            start = tokens.after_angles(start + 1)
        is_template = start > first + 3
        at = start
        while at < head_end and tokens[at] != "=" and (tokens[at] != "(" or tokens[at - 1] in _NOT_NAMES):
            at = max(tokens.after(at), tokens.after_angles(at))
        if tokens[at] == "(" or "operator" in tokens.words[start:at]:
            name = tokens.before_angles(at - 1)
            span = range(first, tokens.after(head_end))
            body = range(head_end, span.stop) if tokens[head_end] == "{" else range(0)
            specifiers, callee = frozenset(tokens.words[start:name]), range(tokens.start_of_callee(name), at)
            return Definition(tokens[name], scope, span, specifiers, is_template, callee, body)
        end = head_end
        while end < stop and tokens[end] != ";":
            end = tokens.after(end)
        name = end - 1 if tokens[start] == "typedef" else at - 1
        if tokens[start] in _TYPE_KEYWORDS:
            name = start + 1 + (tokens[start + 1] in _TYPE_KEYWORDS)
        word = tokens[name] if tokens.is_name(name) else ""
        return Definition(word, scope, range(first, end + 1), frozenset([tokens[start]]), is_template)
