"""Races and deadlocks between cores, on traces written by hand."""

from itertools import combinations
from random import Random
from types import SimpleNamespace

import pytest

from compiler.trace import (
    ALL,
    FIX,
    MTE1,
    MTE2,
    MTE3,
    Access,
    Await,
    Barrier,
    Core,
    GetBuf,
    Operation,
    Raise,
    ReleaseBuf,
    S,
    SetFlag,
    Timeline,
    V,
    WaitFlag,
)
from oracles.finding import Step
from oracles.races import check_order, check_timeline
from oracles.races.clocks import Rules
from oracles.races.cores import Cores, hazards_of_cores
from oracles.races.deadlocks import stuck_cores
from oracles.races.describe import finding_of
from oracles.races.excerpts import Excerpts
from oracles.races.history import conflict
from ptofuzz.triage.site import Site, Spot
from ptofuzz.triage.wording.races import race_sentence
from ptoir.parser import parse
from tests.oracles.test_races import LOAD, TILE, USE, covered, down, op, pair, up

CUBE, LANE0, LANE1 = Core(0, 0, "cube"), Core(0, 0, "vector"), Core(0, 0, "vector", 1)
NEXT_BLOCK, PEER = Core(0, 1, "vector"), Core(1, 0, "vector")
LAUNCH = SimpleNamespace(launch=None, executed=())

GM = (0, 0, 64)
RESULT = op(FIX, reads=("acc", 0, 64), writes=GM)._replace(name="TSTORE")
FETCH = op(MTE2, reads=GM, writes=TILE)._replace(name="TLOAD")
STORE = op(MTE3, reads=TILE, writes=GM)._replace(name="TSTORE")
PUSH = Operation(FIX, "TPUSH", [Access("reads", "acc", 0, 64), Access("writes", *TILE, owner=LANE0)])
SAVE = op(MTE3, reads=TILE, writes=(1, 0, 64))._replace(name="TSTORE")


def send(pipe, number=0, purpose="flag", name="SET"):
    return Raise(pipe, name, purpose, 3, number)


def take(pipe, *raises, purpose="flag", name="WAIT", missing=None):
    return Await(pipe, name, purpose, 3, raises, missing)


def trace(*items):
    """A core stands before the events that it issues."""
    whole = Timeline([], [])
    for item in items:
        if isinstance(item, Core):
            core = item
        else:
            whole.events.append(item)
            whole.cores.append(core)
    return whole


def found(*items):
    whole = trace(*items)
    events, hazard, _ = check_timeline(whole, "a5")
    return finding_of(hazard, Excerpts(events, whole.cores, ["mid", "out"]), LAUNCH)


def title(finding):
    return race_sentence(finding.actual, finding.race, None, "").with_phrases([])


def slot_used_twice(*consumer):
    """An a5 ring of one slot."""
    ready, free = take(V, 0, purpose="ready", name="TPOP"), send(V, 1, "credit", "TFREE")
    first = CUBE, PUSH, send(FIX, 0, "ready", "TPUSH")
    return *first, LANE0, ready, *consumer, free, CUBE, take(FIX, 1, purpose="credit", name="TPUSH"), PUSH


NOTIFY, NOTIFIED = send(S, purpose="notify", name="TNOTIFY"), take(S, 0, purpose="notify", name="TWAIT")
CLEAN = {
    "one set for both lanes": (CUBE, RESULT, send(FIX), LANE0, take(S, 0), FETCH, LANE1, take(S, 0), FETCH),
    "each core has its own tiles": (LANE0, LOAD, LANE1, USE, NEXT_BLOCK, op(V, writes=TILE)),
    "each core has its own flags": (LANE0, up(MTE2, V), LANE1, *pair(MTE2, V), LANE0, down(MTE2, V)),
    "each core has its own buffer ids": (
        *(LANE0, GetBuf(V, 0), LANE1, GetBuf(MTE2, 0), ReleaseBuf(MTE2, 0), LANE0, ReleaseBuf(V, 0)),
    ),
    "a slot": slot_used_twice(USE),
    "a slot that is stored": slot_used_twice(*pair(V, MTE3), SAVE, *pair(MTE3, V)),
    "the other lane's tile": (CUBE, PUSH, LANE1, USE),
    "a full barrier passes on what a pipe awaited": (
        *(CUBE, RESULT, send(FIX), LANE0, take(V, 0), Barrier(ALL), FETCH),
    ),
    "through a third core": (
        *(LANE0, STORE, send(MTE3), CUBE, take(S, 0), send(FIX, 1), LANE1, take(S, 1), FETCH),
    ),
    "a raise that is queued behind a wait": (
        *(LANE0, down(V, MTE3), STORE, send(MTE3), PEER, take(S, 0), FETCH, LANE0, up(V, MTE3)),
    ),
    "a barrier before a notify": (LANE0, STORE, Barrier(ALL), NOTIFY, PEER, NOTIFIED, FETCH),
    "both lanes run one store": (LANE0, STORE, LANE1, STORE),
    "atomic additions": (LANE0, op(MTE3, adds=GM), CUBE, op(FIX, adds=GM)),
    "a count that is left": (CUBE, send(FIX), LANE0, USE),
    "a pipe that the sources give a lane's op": (LANE0, *pair(V, FIX), op(MTE3, other_pipe=FIX)),
}
SIGNAL = "a signal from the one core to the other"
RACES = {
    "no signal": (
        (CUBE, RESULT, LANE0, FETCH),
        SIGNAL,
        "nothing orders tstore on the cube before tload on a lane",
    ),
    "barriers stay in their core": (
        (CUBE, RESULT, Barrier(ALL), LANE0, Barrier(ALL), FETCH),
        SIGNAL,
        "the cube",
    ),
    "a set too early": ((CUBE, send(FIX), RESULT, LANE0, take(S, 0), FETCH), SIGNAL, "the cube"),
    "one lane does not wait": ((CUBE, RESULT, send(FIX), LANE0, take(S, 0), LANE1, FETCH), SIGNAL, "a lane"),
    "lanes": ((LANE0, STORE, LANE1, FETCH), SIGNAL, "on the other lane"),
    "blocks": ((LANE0, STORE, NEXT_BLOCK, op(MTE3, writes=(0, 32, 64))), SIGNAL, "on another block"),
    "a set on another pipe": (
        (CUBE, RESULT, send(MTE1), LANE0, take(S, 0), FETCH),
        "set_flag/wait_flag(PIPE_FIX, PIPE_MTE1) before SET",
        "SET signals a lane before tstore (FIX) is done",
    ),
    "a notify overtakes its data": (
        (LANE0, STORE, NOTIFY, Barrier(ALL), PEER, NOTIFIED, FETCH),
        "pipe_barrier(PIPE_ALL) before TNOTIFY",
        "signals another rank before tstore (MTE3) is done",
    ),
    "a free overtakes a store": (
        slot_used_twice(*pair(V, MTE3), SAVE),
        "set_flag/wait_flag(PIPE_MTE3, PIPE_V) before TFREE",
        "tfree signals the cube before tstore (MTE3) is done",
    ),
    "a store overtakes its pop": (
        slot_used_twice(SAVE, *pair(MTE3, V)),
        "set_flag/wait_flag(PIPE_V, PIPE_MTE3) after TPOP",
        "tstore (MTE3) overtakes the wait of tpop for the cube",
    ),
}
DOUBTS = {
    "a fence on the cube": (
        (CUBE, RESULT, Barrier(FIX), NOTIFY, PEER, NOTIFIED, FETCH),
        "barrier on one pipe",
    ),
    "both lanes read what both stored": (
        (LANE0, STORE, Barrier(ALL), FETCH, LANE1, STORE, Barrier(ALL), FETCH),
        "equal values",
    ),
}


@pytest.mark.parametrize("name", CLEAN)
def test_what_is_ordered_or_apart_is_clean(name):
    assert check_timeline(trace(*CLEAN[name]), "a5")[1:] == (None, ())


@pytest.mark.parametrize("name", RACES)
def test_a_race_between_cores_says_what_would_mend_it(name):
    items, missing, words = RACES[name]
    finding = found(*items)
    of_ring = "unordered reuse of a ring slot" if "TFREE" in missing else "unordered ring slot"
    assert finding.key == (of_ring if PUSH in items else "unordered between cores")
    assert finding.may_be_by_hand == (PUSH not in items)
    assert finding.race.missing == missing and words in title(finding)
    first, second = (finding.race.steps[at] for at in finding.race.marked)
    assert first.core != second.core and f"of {first.core} " in finding.actual


@pytest.mark.parametrize("name", DOUBTS)
def test_an_order_that_is_not_established_is_said(name):
    items, words = DOUBTS[name]
    _, hazard, (sentence,) = check_timeline(trace(*items), "a5")
    assert hazard is None and words in sentence


def test_a_race_within_one_of_several_cores_is_named_as_in_a_kernel_for_one():
    alone, among = found(LANE1, FETCH, USE), found(CUBE, RESULT, LANE1, FETCH, USE)
    assert (among.key, among.expected, title(among)) == (alone.key, alone.expected, title(alone))
    assert "TLOAD on MTE2 of lane 1 writes bytes 0..63 of vec of lane 1" in among.actual
    assert "lane" not in alone.actual and {step.core for step in among.race.steps} == {"lane 1"}


def test_a_flag_of_one_core_does_not_answer_another():
    finding = found(LANE0, up(MTE2, V), LANE1, down(MTE2, V), send(V), CUBE, take(S, 0))
    assert finding.key == "deadlock" and finding.actual.startswith("deadlock: V of lane 1 stands")
    assert "on lane 0 is still raised" in found(LANE0, up(MTE2, V), LANE1, USE).actual
    assert "set again" in found(LANE1, USE, LANE0, up(V, S), up(V, S), down(V, S)).actual


def test_a_flag_whose_set_and_wait_are_in_different_sections_is_named_so():
    finding = found(CUBE, RESULT, up(FIX, MTE2), LANE0, down(FIX, MTE2), FETCH)
    assert finding.key == "local flag between cores" and "its set runs on the cube" in finding.actual
    assert title(finding) == "a local flag is set on one core and waited for on another"
    loop = down(MTE1, MTE2), up(MTE1, MTE2), down(MTE1, MTE2)
    assert found(LANE0, up(MTE1, MTE2), CUBE, *loop).key == "local flag set on both kinds of core"


def test_a_flag_that_is_raised_across_a_copy_spoils_its_inner_order():
    inner = [each._replace(inside="TGET") for each in (*pair(MTE2, MTE3), *pair(MTE3, MTE2))]
    fetch, save = (each._replace(name="TGET") for each in (FETCH, SAVE))
    piece = fetch, *inner[:2], save, *inner[2:]
    assert check_timeline(trace(LANE0, *piece, *piece), "a3").hazard is None
    finding = found(LANE0, up(MTE3, MTE2), *piece, *piece, down(MTE3, MTE2))
    site = Site("races", (Spot("pto.comm.tget"),) * 2, ("within one op",))
    assert race_sentence(finding.actual, finding.race, site, "")[:2] == (
        "comm.tget",
        "meets a raised flag of the id that it uses inside",
    )


def test_a_cycle_through_a_local_flag_is_a_deadlock():
    lane = LANE0, down(V, MTE3), send(MTE3), CUBE, take(S, 0), send(FIX, 1), LANE0, take(S, 1), up(V, MTE3)
    finding = found(*lane)
    assert finding.key == "deadlock between cores at WAIT" and not finding.is_suspicion
    assert finding.actual.splitlines() == [
        "deadlock: S of the cube stands at WAIT, which awaits flag 3 from lane 0, for ever",
        "MTE3 of lane 0 stands at wait_flag(PIPE_V, PIPE_MTE3, EVENT_ID0)",
        "S of lane 0 stands at WAIT, which awaits flag 3 from the cube",
    ]
    assert check_timeline(trace(*lane), "a5", cut=True).hazard is None


def stuck(*items):
    whole = trace(*items)
    waits = [at for at, event in enumerate(whole.events) if type(event) is Await]
    return stuck_cores(Excerpts(*whole, ["mid"]), waits, LAUNCH)


def pop(pipe, *debtors):
    return take(pipe, purpose="ready", name="TPOP", missing=debtors)


def test_a_deadlock_shows_what_each_core_waits_for():
    credit = take(S, purpose="credit", name="TPUSH", missing=(LANE1,))
    finding = stuck(LANE1, USE, LANE0, pop(S, CUBE), CUBE, credit)
    assert finding.actual.splitlines() == [
        "deadlock: S of the cube stands at TPUSH, which awaits credit (id 3) from lane 1, for ever",
        "S of lane 0 stands at TPOP, which awaits ready (id 3) from the cube",
        "lane 1 has ended",
    ]
    assert [finding.race.steps[at].core for at in finding.race.marked] == ["lane 0", "the cube"]
    assert finding.race.steps[-1] == Step("ALL", "(has ended)", "lane 1")
    assert title(finding) == "the cube waits for ever in tpush for credit from a core that has ended"


def test_a_cycle_of_waits_that_hold_only_their_pipes_is_a_suspicion():
    assert not stuck(CUBE, pop(S, LANE0), LANE0, pop(S, CUBE)).is_suspicion
    assert not stuck(CUBE, RESULT, LANE0, pop(V, CUBE)).is_suspicion
    assert stuck(CUBE, pop(MTE1, LANE0), LANE0, pop(V, CUBE)).is_suspicion
    assert stuck(CUBE, pop(S, LANE0), LANE0, pop(V, CUBE)).is_suspicion
    credit = Await(FIX, "TPUSH", "credit", 4, (), (LANE0,))
    assert not stuck(CUBE, credit, LANE0, pop(V, CUBE)).is_suspicion
    assert stuck(CUBE, credit._replace(counter=1), LANE0, pop(V, CUBE)).is_suspicion


@pytest.mark.parametrize(
    ("items", "what", "words"),
    [
        ((LANE0, USE, Barrier(FIX)), "barrier", "pipe_barrier uses FIX on a vector core"),
        ((LANE0, USE, CUBE, *pair(MTE2, V)), "flag", "wait_flag uses V on a cube core"),
        ((LANE0, *pair(V, FIX), RESULT), "op", "tstore uses FIX on a vector core"),
    ],
)
def test_a_pipe_that_the_core_lacks_is_a_finding(items, what, words):
    finding = found(*items)
    assert finding.key == f"{what} on a pipe that its core lacks" and words in title(finding)
    assert check_timeline(trace(Core(), *items[-1:] * (what != "flag")), "a5").hazard is None


@pytest.mark.parametrize(("body", "is_found"), [("pto.section.vector {\n%s\n}", True), ("%s", False)])
def test_a_kernel_that_names_no_core_may_use_any_pipe(monkeypatch, body, is_found):
    monkeypatch.setattr("oracles.races.timeline", lambda _: trace(LANE0, Barrier(FIX)))
    monkeypatch.setattr("oracles.races.is_cut", lambda _: False)
    fenced = body % "pto.fence.barrier_all #pto.fence_scope<gm>"
    module = parse(f"func.func @k() {{\n{fenced}\nreturn\n}}")
    run = SimpleNamespace(launch=SimpleNamespace(kernel="k"), executed=()), SimpleNamespace(trace=b"-")
    assert (check_order(module, [run]).finding is not None) == is_found


def test_a_race_comes_before_a_pipe_that_the_core_lacks():
    mat = ("mat", 0, 64)
    assert found(CUBE, op(MTE2, writes=mat), *pair(V, MTE1), op(MTE1, reads=mat)).key.startswith("unordered")


def races_by_reachability(events, cores):
    """Straight from the rules: a set or a raise follows its pipe's work, and a wait on S holds its core."""
    before, raised = [], {}
    for position, (event, core) in enumerate(zip(events, cores, strict=True)):
        sends = type(event) in (SetFlag, Raise)
        causes = [
            at
            for at, each in enumerate(events[:position])
            if cores[at] == core
            if (sends and each.pipe == event.pipe)
            or (type(each) in (WaitFlag, Await) and each.pipe in (S, event.pipe))
        ]
        if sends:
            raised[event.number if type(event) is Raise else (core, event.flag)] = position
        elif type(event) is not Operation:
            causes.append(raised[event.raises[0] if type(event) is Await else (core, event.flag)])
        before.append(set(causes).union(*(before[each] for each in causes)))
    ops = [(position, event) for position, event in enumerate(events) if type(event) is Operation]
    return {
        (i, j)
        for (i, a), (j, b) in combinations(ops, 2)
        if (cores[i], a.pipe) != (cores[j], b.pipe) and i not in before[j]
        for x, y in [(*a.accesses, *b.accesses)]
        if (x.owner or cores[i]) == (y.owner or cores[j])
        and conflict(x.use, y.use)
        and covered(x) & covered(y)
    }


def test_the_clocks_of_several_cores_agree_with_reachability_on_random_traces():
    random, racing = Random(0), 0
    for _ in range(300):
        items, raises = [], 0
        for _ in range(28):
            core, other = random.sample((CUBE, LANE0, LANE1), 2)
            source, target = random.sample((V, MTE2, MTE3), 2)
            if (pick := random.random()) < 0.25:
                use, owner = random.choice(("reads", "writes")), random.choice((None, LANE0))
                access = Access(use, "vec", random.randrange(60), random.randint(1, 30), owner=owner)
                items += core, Operation(source, "OP", [access])
            elif pick < 0.55:
                items += core, *pair(source, target)
            else:
                items += core, send(source, raises), other, take(random.choice((S, target)), raises)
                raises += 1
        events, cores = trace(*items)
        got = {each.positions for each in hazards_of_cores(events, Cores(cores), Rules())}
        expected = races_by_reachability(events, cores)
        assert got <= expected and {later for _, later in got} == {later for _, later in expected}
        racing += bool(got)
    assert 60 < racing < 280
