"""The RUN and CHECK lines by which lit tells whether a bug is there, and the reading of options from them."""

import re
import shlex
from collections.abc import Sequence
from itertools import pairwise

from oracles.kinds import Kind
from ptofuzz.targets.configuration import value_of
from ptofuzz.targets.target import Target
from ptoir.parser import parse
from reference.results import Judgement
from reference.rules import INVALIDATING, RULES, check
from reference.rules.rule import FunctionRule

TIME_LIMITED = "timeout 60 "
# lit's `not` sees a crash only in a signal, which a script round the compiler turns into an exit status.
NOT_CRASHING = """sh -c '"$@"; test $? -le 1' sh """
PTO_ISA = "%{pto-isa}"
"""The substitution by which a lit suite names a checkout of pto-isa."""
_PREFIX = "|".join(["not ", re.escape(TIME_LIMITED), re.escape(NOT_CRASHING), "ptofuzz judge .*?-- "])
_RUN_LINE = re.compile(rf"^// RUN: (?:{_PREFIX})*ptoas (.*?) ?(?<!%)%s(.*)", re.MULTILINE)
_END_OF_FLAGS = re.compile(r"[|;&]|\d?[<>]")
_OUTPUT = re.compile(r"(?<!\S)-o[ =]\S+")
_DEFAULTS_OF_PTOAS = ("--pto-level=level2", "--plan-memory-impl=legacy")
_OPTIONS_OF_THE_STAND_IN = ("--inject", "--generation")
_KEYWORD = re.compile(
    r"(RUN|XFAIL|REQUIRES|UNSUPPORTED|ALLOW_RETRIES|DEFINE|CHECK|LOCATED|NAMED)([-_A-Z\d]*(\{\w*\})?):"
)
# MLIR's parser also points at an op, and ptoas ends with the same last line after either.
_WRONG_ENDINGS = "error: (custom op|expected|use of undeclared)|Unknown command line|bad usage|Traceback"


def ptoas_call(flags: Sequence[str], file: str = "%s") -> str:
    """Return the command that compiles a file, with flags that neither lit nor a shell acts on."""
    # Those of `ptofuzz compile` say which compiler it plays, and that is up to the `ptoas` of the suite.
    own = [
        word
        for before, word in pairwise(["", *flags])
        if before not in _OPTIONS_OF_THE_STAND_IN and word.partition("=")[0] not in _OPTIONS_OF_THE_STAND_IN
    ]
    return " ".join(["ptoas", *map(_quoted, own), file])


def _quoted(word: str) -> str:
    one_line = "".join(each if each.isprintable() else " " for each in word)
    # lit replaces `%(line)` before it reads `%%`.
    return shlex.quote(one_line).replace("%", "%%").replace("%(", "%''(")


def run_line_words(text: str) -> list[str]:
    """Return the flags of the first RUN line that gives ptoas the file itself."""
    found = _RUN_LINE.search(text)
    try:
        after = _OUTPUT.sub("", _END_OF_FLAGS.split(found[2])[0]).rstrip("\\ \r") if found else ""
        return shlex.split(f"{found[1]} {after}".replace("%%", "%")) if found else []
    except ValueError:
        return []


def dropped_words(text: str, command_line: Sequence[str]) -> list[str]:
    """Return the options of a text's RUN line that a command line lacks, or gives another value."""
    words = run_line_words(text)
    spelled = [
        word if "=" in word or value.startswith("-") else f"{word}={value}"
        for word, value in pairwise([*words, "-"])
        if word.startswith("-") and word != "-o" and word != "-"
    ]
    given = [*_DEFAULTS_OF_PTOAS, *command_line]
    return [word for word in spelled if value_of(given, word) != value_of([word], word)]


def as_run_lines(commands: Sequence[str]) -> str:
    return "".join(f"// RUN: {command}\n" for command in commands)


def without_directives(text: str) -> str:
    """Return the text so that lit and FileCheck see no keyword in it, such as in an argument `%RUN:`."""
    return _KEYWORD.sub(r"\1\2 :", text)


def judging_command(kind: Kind, flags: Sequence[str], runtime: Target, inputs: str = "") -> str:
    """Return the command that runs the file's kernel. Of `runtime`, the simulator and shim faults count."""
    options = [f"--kind={kind}", *(f"--inject={name}" for name in runtime.shim_faults)]
    options += [f"--pto-isa={PTO_ISA}"] * bool(runtime.pto_isa) + [f"--inputs={inputs}"] * bool(inputs)
    return f"ptofuzz judge {' '.join(options)} -- {ptoas_call(flags)}"


def may_be_refused(judgement: Judgement) -> bool:
    return judgement.verdict != "valid" or bool(judgement.violations)


def answering_commands(kind: Kind, flags: Sequence[str]) -> list[str]:
    """Return the commands that pass on C++ or a diagnostic, left in `%t.log`, and show a crash."""
    limit = TIME_LIMITED * (kind == "hang")
    call = f"{limit}{NOT_CRASHING}{ptoas_call(flags)}"
    return [f"{call} > %t.log 2>&1 || not cat %t.log", "FileCheck %s < %t.log"]


ANSWERING_CHECK = f"// CHECK-NOT: {{{{{_WRONG_ENDINGS}}}}}\n"
"""The line that goes with `answering_commands`."""


def refusal_test(flags: Sequence[str], program: str, rule: str) -> tuple[list[str], str]:
    """Return the commands that pass once an op that breaks the rule is refused, and the program with checks.

    The error has to stand at the first such op, or to name one of them.
    """
    commands = [f"not {ptoas_call(flags)} -o %t.cpp", *answering_commands("verifier-escape", flags)]
    broken = [each for each in check(parse(program)) if each.rule == rule and each.grade in INVALIDATING]
    ops = [each.op for each in broken if each.op]
    if not ops or isinstance(RULES[rule], FunctionRule):
        # No one op is at fault, so a fix may report it anywhere.
        return [*commands, _file_check("NAMED")], f"{ANSWERING_CHECK}// NAMED: error:\n{program}"
    lines = program.split("\n")
    at = min(op.position.line for op in ops if op.position) - 1
    indent = " " * (len(lines[at]) - len(lines[at].lstrip()))
    names = "|".join(sorted({re.escape(op.name) for op in ops}))
    lines[at:at] = [
        f"{indent}// NAMED: error: '{{{{{names}}}}}' op",
        f"{indent}// LOCATED: :[[#@LINE+1]]:{{{{[0-9]+.*}}}} error:",
    ]
    commands.append(f"{_file_check('LOCATED')} || {_file_check('NAMED')}")
    return commands, ANSWERING_CHECK + "\n".join(lines)


def _file_check(prefix: str) -> str:
    return f"FileCheck %s --check-prefix={prefix} < %t.log"
