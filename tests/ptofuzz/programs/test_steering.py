"""Programs that have a wanted op, or are like a given module."""

from collections import Counter

from ptofuzz.programs.choices import Choices
from ptofuzz.programs.generate import Profile, generate, profile_like
from ptofuzz.programs.generate.origins import THOROUGH, origins
from ptoir.dialect import OPS
from ptoir.generations import EVERY_FORM
from ptoir.parser import parse
from ptoir.query import op_names, uses_addresses
from reference.rules import INVALIDATING, check

ONLY_ON_A3 = {"pto.taddrelu", "pto.tgemv", "pto.tgemv.acc", "pto.tgemv.bias"}
ONLY_ON_A3 |= {"pto.talloc_to_aic", "pto.set_ffts", "pto.sync.set", "pto.sync.wait"}
ONLY_ON_A3 |= {"pto.set_cross_block", "pto.wait_cross_block"}
SEED = """
module attributes {pto.target_arch = "a5"} {
  func.func @seed(%n: index) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %at = arith.constant 0 : i64
    %t = pto.alloc_tile addr = %at : !T
    scf.for %i = %c0 to %n step %c1 {
      pto.tpartadd ins(%t, %t : !T, !T) outs(%t : !T)
    }
    return
  }
}
""".replace("!T", "!pto.tile_buf<vec, 8x16xf16>")


def modules(profile, count):
    return [generate(Choices.seeded(seed), profile).module for seed in range(count)]


def test_every_op_can_be_wanted():
    for op in OPS:
        profile = Profile("a3" if op in ONLY_ON_A3 else "a5", wanted=op)
        module = generate(Choices.seeded(op), profile).module
        assert op in op_names(module)
        assert not [each for each in check(module) if each.grade in INVALIDATING], op


def test_an_op_of_the_other_arch_has_no_origin():
    assert not origins("pto.tgemv", "a5", EVERY_FORM, THOROUGH // 8)


def test_an_excluded_op_stays_out_though_it_is_wanted():
    profile = Profile(
        "a5", excluded=frozenset({"pto.tadd"}), wanted="pto.tadd", favoured=frozenset({"pto.tadd"})
    )
    assert all("pto.tadd" not in op_names(each) for each in modules(profile, 5))


def test_programs_like_a_module_have_its_ops_its_loop_and_its_traits():
    some = modules(profile_like(parse(SEED)), 40)
    counts = Counter(name for module in some for name in op_names(module))
    assert counts["pto.tpartadd"] >= 32 and counts["scf.for"] >= 32
    assert sum(map(uses_addresses, some)) >= 24
    loops = [[op for op in module.walk() if op.name == "scf.for"] for module in some]
    in_a_loop = [
        any(op.name == "pto.tpartadd" for loop in its for op in loop.regions[0].walk()) for its in loops
    ]
    assert sum(in_a_loop) >= 10
