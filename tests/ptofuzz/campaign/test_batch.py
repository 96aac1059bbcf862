"""A batch ends at its size or at its deadline, although programs are made in groups."""

import math
from itertools import count
from types import SimpleNamespace

from ptofuzz.campaign import batch
from ptofuzz.execute.harness import Harness
from ptofuzz.feedback.supply import SupplySpec
from ptofuzz.targets.target import Target
from ptoir.generations import EVERY_FORM


def tried(size, deadline):
    task = batch.Batch(SupplySpec("1", "a3", EVERY_FORM), (), size, deadline, ())
    return [outcome.fingerprint for outcome in batch.try_batch(Harness(Target()), task).outcomes]


def test_a_deadline_cuts_a_batch_short_within_a_group(monkeypatch):
    whole = tried(21, math.inf)
    assert len(whole) == 21
    monkeypatch.setattr(batch, "time", SimpleNamespace(monotonic=count().__next__))
    assert tried(21, deadline=4) == whole[:3]
