"""Flags between cores, `syncall`, and the copies and signals between ranks."""

from ptofuzz.programs import tile_types
from ptofuzz.programs.near_misses.site import Site, breaks, has
from ptoir.pairs import CROSS_SETS, CROSS_WAITS
from ptoir.types import F16, F32, I16, I32, I64
from reference.rules.rule import pto

_FLAGS, _SYNCALL = (*CROSS_SETS, *CROSS_WAITS), pto("syncall")
_COPIES, _SIGNALS = pto("comm.tput comm.tget"), pto("comm.tnotify comm.twait comm.ttest")


@breaks("cross-flag", _FLAGS)
def name_a_missing_flag(site: Site) -> None:
    site.put(flag=None)
    site.set(flag_id=site.pick((32 if site.arch == "a5" else 16, -1)))


@breaks("cross-flag", _FLAGS)
def signal_on_no_pipe_that_can(site: Site) -> None:
    site.set(pipe=site.pick(("PIPE_S", "PIPE_ALL")))


@breaks("cross-flag", pto("sync.set sync.wait set_cross_block"))
def signal_in_a_missing_mode(site: Site) -> None:
    site.set(ffts_mode=site.pick((3, -1)) if "sync" in site.op.name else 2)


@breaks("ffts-pointer", pto("set_ffts"))
def give_flags_another_pointer(site: Site) -> None:
    site.put(src=site.pointer(site.pick((F32, I32, I16))))


@breaks("syncall-operands", _SYNCALL)
def call_it_the_other_mode(site: Site) -> None:
    site.set(mode=site.other_than(site.op.attrs["mode"], ("hard", "soft")))


@breaks("syncall-operands", _SYNCALL, has("workspace"))
def count_in_a_bad_workspace(site: Site) -> None:
    site.put(workspace=site.pointer(F32) if site.choices.below(2) else site.window((1, 8), I32))


@breaks("remote-operands", _COPIES)
def copy_to_another_window(site: Site) -> None:
    view = site.op["dst"].view
    shape = [size or 1 for size in view.shape]
    if site.choices.below(2):
        site.put(dst=site.window([site.nearby(shape[0]), *shape[1:]], view.element))
    else:
        site.put(dst=site.window(shape, site.other_than(view.element, (F32, F16, I32))))


@breaks("remote-operands", _COPIES)
def copy_through_another_tile(site: Site) -> None:
    if site.choices.below(2):
        site.change_element("tmp", (F32, F16, I32))
    else:
        site.retile("tmp", tile_types.with_loc(site.tile("tmp"), "mat"))


@breaks("remote-operands", _COPIES)
def copy_through_unlike_tiles(site: Site) -> None:
    site.put(scratch=site.allocate(tile_types.grown(site.tile("tmp"), 0)))


@breaks("signal-operands", _SIGNALS)
def signal_with_other_numbers(site: Site) -> None:
    if site.choices.below(2):
        site.put(value=site.constant(1, site.pick((I64, I16))))
    else:
        site.put(**{site.op.roles[0]: site.window((1, 1), site.pick((F32, I64)))})
