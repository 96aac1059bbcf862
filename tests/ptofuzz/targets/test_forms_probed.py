"""A build is known by the forms that it reads, and is fuzzed with exactly those."""

import shlex

import pytest
from hypothesis import find
from hypothesis.errors import InvalidArgument

import ptofuzz
from compiler.results import Compilation
from ptofuzz.cli.compile import compile_main
from ptofuzz.programs.choices import Choices
from ptofuzz.programs.generate import Profile, generate
from ptofuzz.strategies import programs
from ptofuzz.targets.configuration import varied_options
from ptofuzz.targets.ptoas.command import Command
from ptofuzz.targets.ptoas.compiler import Ptoas
from ptofuzz.targets.ptoas.probing import probe
from ptofuzz.targets.simple_kernel import simple_kernel
from ptofuzz.targets.target import Target
from ptoir.generations import (
    APRIL,
    AUGUST,
    EVERY_FORM,
    FORMS,
    POLICY_FORMS,
    Syntax,
    syntax_named,
    unreadable_part,
)
from ptoir.printer import print_module
from ptoir.types import ARCHS


@pytest.fixture
def probed(monkeypatch):
    """Probes a compiler that is a function of the text, and gives its syntax and the number of calls."""

    def run(answer):
        calls = []
        monkeypatch.setattr(Command, "compile", lambda _, text, *a, **k: calls.append(text) or answer(text))
        return probe(Ptoas(["true"])).syntax, len(calls)

    return run


def failing_on(form, outcome):
    return lambda text: outcome if f"@{form.replace('-', '_')}(" in text else Compilation("accepted")


@pytest.mark.parametrize("flags", [(), ("--pto-level=level3",), ("--pto-arch=a5",)])
def test_the_real_027_probes_to_its_named_set(ptoas, flags):
    assert probe(Ptoas(shlex.split(ptoas), flags)).syntax == APRIL


@pytest.mark.parametrize("flags", [(), ("--pto-level=level3",), ("--pto-arch=a5",)])
def test_the_real_060_probes_to_its_named_set(ptoas_060, flags):
    probed = probe(Ptoas(shlex.split(ptoas_060), flags))
    assert probed.syntax.forms == AUGUST.forms - {"mixed-micro-ops"} and probed.saturation == "OFF"
    assert probed.options == set(varied_options()) or flags


@pytest.mark.parametrize("name", ["april", "0.28", "0.57", "august"])
def test_the_stand_in_for_a_release_probes_to_its_set(probed, tmp_path, capsys, name):
    def stand_in(text):
        (tmp_path / "in.pto").write_text(text)
        status = compile_main([str(tmp_path / "in.pto"), "--generation", name])
        return Compilation("rejected" if status else "accepted", *capsys.readouterr())

    syntax, calls = probed(stand_in)
    assert syntax == syntax_named(name) and calls <= len(FORMS) + 13


@pytest.mark.parametrize("form", FORMS)
def test_only_a_parse_error_makes_a_form_missing(probed, form):
    unread = Compilation("rejected", diagnostic="error: expected ')'")
    assert probed(failing_on(form, unread))[0].forms == EVERY_FORM.forms - {form}
    bugs = [Compilation("crashed", diagnostic="SIGABRT: error: expected ')'")]
    if form not in {*POLICY_FORMS, "mixed-micro-ops", "load-store", "tile-select"}:
        refusal = "error: 'pto.x' op expected ')'\nError: Failed to parse MLIR."
        bugs.append(Compilation("rejected", diagnostic=refusal))
    assert all(probed(failing_on(form, bug))[0] == EVERY_FORM for bug in bugs)


@pytest.mark.parametrize(
    ("missing", "present", "absent"),
    [
        ({"local-arrays"}, {"pto.subview", "pto.fence.barrier_all"}, {"pto.declare_local_array"}),
        (
            {"subview", "fp-operand", "narrow-types"},
            {"pto.declare_local_array"},
            {"pto.subview", "pto.subset"},
        ),
    ],
)
def test_a_build_between_the_releases_gets_exactly_its_forms(missing, present, absent):
    syntax = Syntax(AUGUST.forms - missing)
    weights = {"elements": 1000, "launch": 1000, "local-array": 2000, "cache": 2000, "hazards": 0}
    modules = [
        generate(Choices.seeded(seed), Profile(ARCHS[seed % 2], syntax, weights=weights)).module
        for seed in range(80)
    ]
    names = {op.name for module in modules for op in module.walk()}
    assert present <= names and names.isdisjoint(absent)
    assert not any(unreadable_part(module, syntax) for module in modules)


def test_release_numbers_name_sets_of_forms():
    assert [syntax_named(name) for name in ("0.27", "0.60", "v0.60.1", "0.63")] == [APRIL, *[AUGUST] * 3]
    assert syntax_named("0.100").forms == AUGUST.forms | {"load-store"}
    assert syntax_named("0.45").has("subview") and not syntax_named("0.45").has("local-arrays")
    assert find(programs(syntax="0.45"), lambda program: True).syntax == "0.45"


@pytest.mark.parametrize("name", ["0.6", "0.26", "march", "", 0.60])
def test_any_other_name_is_a_clear_error(name, capsys):
    with pytest.raises(InvalidArgument, match="syntax must be 'april' or 'august', or a release"):
        find(programs(syntax=name), bool)
    with pytest.raises(SystemExit, match="1"):
        compile_main([f"--generation={name}"])
    assert "or a release from '0.27' on" in capsys.readouterr().err


def test_a_target_keeps_the_name_that_a_released_state_has_for_it():
    between = Syntax(AUGUST.forms - {"local-arrays"})
    kinds = [Target(("ptoas",)).kind(each, ARCHS) for each in (APRIL, AUGUST, between, EVERY_FORM)]
    assert kinds == ["ptoas april", "ptoas august", "ptoas august", "ptoas"]


def test_checking_a_file_that_is_accepted_probes_nothing(fake_ptoas, monkeypatch):
    monkeypatch.setattr("ptofuzz.targets.ptoas.compiler.recall", lambda identity: pytest.fail("it probed"))
    assert ptofuzz.check(print_module(simple_kernel()), ptoas=fake_ptoas('builtin_compile "$@"')).judged
