"""Makes the user's code into C++ for the host, and numbers its calls. Every line keeps its number."""

import re
from collections import Counter
from collections.abc import Collection, Iterator

from compiler.journal import STORE
from compiler.runner.guards import edited
from compiler.runner.standalone.entries import SYNC_TAIL, Start
from compiler.runner.standalone.outline import Definition, Outline
from compiler.runner.standalone.tokens import Site

SITE_MARK = re.compile(rb"ptofuzz site (\d+);")
"""A library holds this for each site that was built, so not in a discarded branch or an unused template."""

TILE_OP = re.compile(
    r"(?!TASSIGN|TRESHAPE|TSUBVIEW|TSYNC|TGET_SCALE)(T[A-Z][A-Z_0-9]+|MGATHER|MSCATTER|MTE_L0C_GM)"
)
FLAG = re.compile(r"(set|wait)_flag|PtoSetWaitFlag|(get|rls)_buf")
BETWEEN_CORES = re.compile(
    r"(__builtin_cce_)?(ffts_cross_core_sync|wait_flag_dev|(set|wait)_intra_block)|SYNCALL|TSYNC_CVID"
)
_SYNC = re.compile(rf"{FLAG.pattern}|{BETWEEN_CORES.pattern}|pipe_barrier|PipeBarrier|TSYNC|WaitAllEvents")
_TILE_METHODS = ("GetValue", "SetValue", "SetValidShape")
_METHODS_OF = {"Event": ("Wait", "Init", "Record"), "TSync_Custom": ("wait", "record", "allocate", "free")}
_WITHOUT_EVENTS = ("TTEST",)
# pto-isa's template parameters for these are all deduced, after any precision. The shim has other ones.
_KEEPS_ARGUMENTS = re.compile(
    r"T(STORE|MOV|EXTRACT|INSERT|MATMUL|GEMV|FILLPAD)\w*|T(PUSH|POP|FREE|ALLOC|CI|TRI|GATHER|SCATTER|MRGSORT)"
    r"|T(QUANT|HISTOGRAM|PRINT|PUT|GET)|M\w+"
)

Edit = tuple[int, int, str]


class Sites:
    """The numbers of a file's calls, which are the same on each kind of core."""

    def __init__(self) -> None:
        self.numbers: dict[tuple[Site, int], int] = {}
        self.loops: dict[int, frozenset[Site]] = {}
        """For each call, the loops of its own function that it stands in."""

    def number(self, site: Site, earlier_on_line: int) -> int:
        return self.numbers.setdefault((site, earlier_on_line), len(self.numbers))


class Marked:
    """`known` has every word of the shim."""

    def __init__(self, outline: Outline, starts: list[Start], sites: Sites, known: Collection[str]) -> None:
        self._outline, self._tokens, self._sites, self._known = outline, outline.tokens, sites, known
        self._has_events = not {"Event", "RecordEvent"}.isdisjoint(self._tokens.words)
        self._methods = {*_TILE_METHODS}.union(
            *(_METHODS_OF[name] for name in _METHODS_OF.keys() & self._tokens.words)
        )
        self._seen: Counter[Site] = Counter()
        self._loops = outline.loops()
        self.sites_in: dict[Definition, list[int]] = {}
        used = outline.reach(start.definition for start in starts)
        functions = [
            each for each in outline.definitions if each.body and each not in {s.definition for s in starts}
        ]
        self._wrappers = {each.name for each in functions if self._only_synchronizes(each)}
        edits = [edit for each in outline.definitions for edit in self._edits(each, each in used)]
        self.cpp = re.sub(r"(?<!\[)\[ ?aicore ?\]", "", edited(self._tokens.text, edits))

    def _only_synchronizes(self, function: Definition) -> bool:
        """Whether it wraps a flag or two, so that the line of its call says more than its own."""
        if "__global__" in function.specifiers or len(function.callee) > 1:
            return False
        words = (self._tokens[at] for each in self._outline.reach([function]) for at in each.span)
        calls = [word for word in words if self._is_isa_call(word)]
        return function.name == SYNC_TAIL or (0 < len(calls) <= 2 and all(map(_SYNC.fullmatch, calls)))

    def _is_isa_call(self, word: str) -> bool:
        return word in self._known and bool(TILE_OP.fullmatch(word) or _SYNC.fullmatch(word))

    def _edits(self, definition: Definition, is_used: bool) -> Iterator[Edit]:
        tokens = self._tokens
        is_for_host = (
            definition.body and not definition.is_on_device and "operator" not in definition.specifiers
        )
        # The board's test flow declares types for a3 that the shim has on both archs.
        is_stand_in = (
            "typedef" in definition.specifiers
            and definition.name.endswith("_t")
            and definition.name in self._known
        )
        if is_stand_in or (
            not is_used and (definition.is_instantiation or (is_for_host and self._needs_a_board(definition)))
        ):
            yield self._blank(definition.span.start, definition.span.stop)
            return
        stores = self._global_pointers(definition) if "constexpr" not in definition.specifiers else set()
        self.sites_in[definition] = numbers = []
        busy_until = 0
        for at in definition.body or (() if definition.callee else definition.span):
            word = tokens[at]
            if word == "<<<":
                yield from self._launch(at)
            elif definition.name in self._wrappers or at < busy_until:
                continue
            elif (after := self._after_pointer(at, stores)) and self._is_store(at, after):
                numbers.append(self._number(at, STORE))
                yield tokens.starts[at], tokens.starts[at], f"pto::shim::at({_mark(numbers[-1])}), "
            elif opening := self._opening_of_call(at):
                numbers.append(self._number(at, word))
                yield from self._call(at, opening, numbers[-1])
                busy_until = tokens.after(opening)

    def _needs_a_board(self, function: Definition) -> bool:
        words = (word for each in self._outline.reach([function]) for word in self._outline.words(each))
        return any(word == "<<<" or word.startswith(("acl", "Hccl")) for word in words)

    def _global_pointers(self, function: Definition) -> set[str]:
        text = " ".join(self._tokens.words[function.span.start : function.span.stop]) if function.body else ""
        return set(re.findall(r"__gm__ [\w ]+ \* (?:const |__restrict\w* )*(\w+)", text))

    def _after_pointer(self, at: int, pointers: set[str]) -> int | None:
        """Return the position after one of the pointers, if it starts here. ptoas puts it in parentheses."""
        tokens = self._tokens
        if tokens[at] == "(" and tokens[at + 1] in pointers and tokens[at + 2] == ")":
            return at + 3
        return at + 1 if tokens[at] in pointers else None

    def _is_store(self, at: int, index: int) -> bool:
        tokens = self._tokens
        after = tokens.after(index)
        assigns = tokens[after] == "=" or (
            tokens[after] in ("+", "-", "*", "|", "&") and tokens[after + 1] == "="
        )
        return tokens[at - 1] in (";", "{", "}", ")", ":", "else") and tokens[index] == "[" and assigns

    def _opening_of_call(self, at: int) -> int | None:
        """Return the position of the parenthesis, if a call that counts as a site has its name here."""
        tokens, word = self._tokens, self._tokens[at]
        if tokens[at - 1 - (tokens[at - 1] == "template")] in (".", "->"):
            counts = word in self._methods
        else:
            counts = word in self._wrappers or self._is_isa_call(word)
        if not counts or tokens.is_name(tokens.start_of_callee(at) - 1):
            return None
        opening = tokens.after_angles(at + 1)
        return opening if tokens[opening] == "(" and opening in tokens.partners else None

    def _call(self, name: int, opening: int, number: int) -> Iterator[Edit]:
        tokens, word = self._tokens, self._tokens[name]
        start, closing = tokens.starts[tokens.start_of_callee(name)], tokens.partners[opening]
        is_op = TILE_OP.fullmatch(word) and word not in self._wrappers
        if is_op and opening > name + 1 and not _KEEPS_ARGUMENTS.fullmatch(word):
            first = tokens.pieces(name + 2, opening - 1)[:1]
            is_precision = any(
                re.search("Algorithm|[Pp]recision", tokens[at]) for piece in first for at in piece
            )
            yield self._blank(*((first[0].stop, opening - 1) if is_precision else (name + 1, opening)))
        has_braces = any(tokens[piece.start] == "{" for piece in tokens.pieces(opening + 1, closing))
        is_value_used = tokens[tokens.start_of_callee(name) - 1] in ("=", "return")
        if (self._has_events or is_value_used) and is_op and word not in _WITHOUT_EVENTS and not has_braces:
            yield start, start, f"pto::shim::after_events({_mark(number)}, [&](auto&... pto_operands) {{ "
            yield tokens.starts[opening], tokens.end(opening), "(pto_operands...); }, "
        else:
            yield start, start, f"(pto::shim::at({_mark(number)}), "
            yield tokens.starts[closing], tokens.end(closing), "))"

    def _launch(self, at: int) -> Iterator[Edit]:
        """Make `kernel<<<blocks, ...>>>(arguments)` a plain call, which each core makes for itself."""
        tokens, end = self._tokens, at + 1
        while tokens[end] not in ("", ";") and tokens.words[end : end + 4] != [">", ">", ">", "("]:
            end = tokens.after(end)
        if tokens[end] == ">" and end + 3 in tokens.partners and (settings := tokens.pieces(at + 1, end)):
            name = tokens.before_angles(at - 1)
            start = tokens.starts[tokens.start_of_callee(name)]
            blocks, closing = tokens.spelled(settings[0].start, settings[0].stop), tokens.partners[end + 3]
            # An empty kernel that warms the cores up must not take the place of the real one.
            is_empty = self._outline.is_empty(tokens[name])
            condition = "false" if is_empty else f"pto::shim::is_first_launch({blocks})"
            yield start, start, f"({condition} ? "
            yield self._blank(at, end + 3)
            yield tokens.starts[closing], tokens.end(closing), ") : void())"

    def _number(self, at: int, call: str) -> int:
        site = self._tokens.site(at, call)
        self._seen[site] += 1
        number = self._sites.number(site, self._seen[site] - 1)
        self._sites.loops[number] = frozenset(loop for loop, span in self._loops if at in span)
        return number

    def _blank(self, first: int, stop: int) -> Edit:
        tokens = self._tokens
        start = tokens.starts[first]
        end = max(start, tokens.end(min(stop, len(tokens.words)) - 1))
        return start, end, re.sub(r"(?m)^(?!#).+", " ", tokens.text[start:end])


def _mark(number: int) -> str:
    return f'{number}, "ptofuzz site {number};"'
