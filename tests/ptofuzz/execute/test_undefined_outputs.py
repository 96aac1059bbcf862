"""A kernel with no defined output is still run, but its pass is no evidence about results."""

import pytest

from ptofuzz.checking.evaluating import evaluate_module
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Case
from ptofuzz.support.errors import UsageError
from ptofuzz.targets.target import Target
from tests.compiler.builtin.shorthand import kernel

STORES_UNSET = (
    "%a = tile vec, 8x8xf32; %b = tile vec, 8x8xf32; tabs %a -> %b; %w = window %dst 8x8; tstore %b -> %w"
)


def test_it_is_run_and_judged_but_not_compared():
    (trial,) = Harness(Target()).run([Case(kernel(STORES_UNSET, "dst:*f32"))])
    assert trial.passes and trial.was_judged and not any(trial.unchecked)
    assert (trial.was_run, trial.was_compared) == (True, False)


def test_eval_still_refuses_it():
    with pytest.raises(UsageError, match="none of its outputs"):
        evaluate_module(kernel(STORES_UNSET, "dst:*f32"), {})
