import json
import resource
import sys

import pytest

from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case
from ptofuzz.targets.target import Target
from ptoir.parser import parse

TILE = "!pto.tile_buf<vec, 32x1024xf32>"
VIEW = "!pto.tensor_view<?x?xf32>"
WINDOW = "!pto.partition_tensor_view<32x1024xf32>"
LOAD = f"pto.tload ins(%window : {WINDOW}) outs(%tile : {TILE})"
STORE = f"pto.tstore ins(%tile : {TILE}) outs(%window : {WINDOW})"
ENDLESS = """%true = arith.constant true
  scf.while : () -> () { scf.condition(%true) } do { scf.yield }"""


def kernel(body):
    return f"""func.func @k(%data: !pto.ptr<f32>, %unused: index) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %cols = arith.constant 1024 : index
  %rows = arith.constant 4000000 : index
  %view = pto.make_tensor_view %data, shape = [%rows, %cols], strides = [%cols, %c1] : {VIEW}
  %zero = arith.constant 0 : i64
  %tile = pto.alloc_tile addr = %zero : {TILE}
  {body}
  return
}}"""


def window(row):
    return (
        f"%window = pto.partition_view %view, offsets = [{row}, %c0], sizes = [%c32, %cols]"
        f" : {VIEW} -> {WINDOW}"
    )


def loop(trips, body, row="%row"):
    return f"""%end = arith.constant {32 * trips} : index
  scf.for %row = %c0 to %end step %c32 {{
    {window(row)}
    {body}
  }}"""


PAST_A_LIMIT = {
    "2,000,000 executed ops, and may never end": kernel(ENDLESS),
    "trips pass the limit of 2,000,000 executed ops": kernel(loop(10**12, LOAD, "%c0")),
    "elements in executed tile ops": kernel(loop(40_000, LOAD, "%c0")),
    "128 MiB of touched memory": kernel(loop(2_000, LOAD)),
    "8,388,608 output elements": kernel(loop(300, f"{LOAD}\n{STORE}")),
    "calls nest more than 32 deep": kernel("func.call @k(%data, %unused) : (!pto.ptr<f32>, index) -> ()"),
    "span more than 64 GiB": kernel(
        "%far = arith.constant 99999999999 : index\n%x = pto.load_scalar %data[%far] : !pto.ptr<f32> -> f32"
    ),
}


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))


def test_a_buffer_too_wide_for_the_cap_skips_only_its_file(cli, tmp_path):
    wide = kernel(loop(1, f"{LOAD}\n{STORE}"))
    (tmp_path / "a.pto").write_text(wide)
    (tmp_path / "b.pto").write_text(wide.replace("4000000", "32"))
    done = cli("check", ".", "--jobs", 1, preexec_fn=cap)
    assert done.stdout.endswith("1 OK, 0 FAIL, 1 SKIP\n")
    assert "a.pto: the shim's host stopped: cannot map a buffer" in done.stderr


def test_a_run_past_a_limit_is_refused_under_a_2_gib_cap(cli, tmp_path):
    for number, text in enumerate(PAST_A_LIMIT.values()):
        (tmp_path / f"{number}.pto").write_text(text)

    done = cli("check", ".", "--json", "--jobs", 1, preexec_fn=cap)
    for line, limit in zip(done.stdout.splitlines(), PAST_A_LIMIT, strict=True):
        result = json.loads(line)
        assert result["status"] == "SKIP" and limit in result["reason"]


def calls_to_check(text):
    count = 0

    def counter(frame, event, argument):
        nonlocal count
        count += 1

    harness = Harness(Target())
    sys.setprofile(counter)
    try:
        (trial,) = harness.run([Case(parse(text))])
    finally:
        sys.setprofile(None)
    assert trial.was_compared and not trial.finding
    return count


def unrolled(count):
    """As model kernels are: each step names the same few places anew."""
    step = f"%tile = pto.alloc_tile addr = %zero : {TILE}\n{window('%c0')}\n{LOAD}\n{STORE}\n"
    return "".join(step.replace("%tile", f"%t{n}").replace("%window", f"%w{n}") for n in range(count))


@pytest.mark.parametrize("grown", [unrolled, lambda n: loop(n, f"{LOAD}\n{STORE}")], ids=["text", "trips"])
def test_the_work_grows_no_faster_than_the_kernel(grown):
    """Counted in calls, which no load on the machine changes."""
    small, large = (calls_to_check(kernel(grown(count)).replace("1024", "8")) for count in (20, 200))
    assert large < 11 * small
