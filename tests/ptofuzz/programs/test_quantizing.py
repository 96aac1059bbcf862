from functools import cache

import pytest

from ptofuzz.programs.choices import Choices
from ptofuzz.programs.edit.dead_code import is_output, sliced
from ptofuzz.programs.edit.editor import with_function
from ptofuzz.programs.edit.flow import Flow
from ptofuzz.programs.generate import Profile, generate, weights
from ptoir.generations import AUGUST
from reference.judge import judge
from reference.tally import tally

RECIPES = [name for name, row in weights.RECIPES.items() if row.function.startswith(("quantize:", "scaled:"))]


@cache
def samples(recipe):
    row = weights.RECIPES[recipe]
    favoured = dict.fromkeys((recipe, *row.needs), 50_000) | {"cube": 0 if row.vector else 5000}
    profiles = [
        Profile(arch, AUGUST, weights=favoured | {"hazards": 0, "mixed": 0, "contention": 0})
        for arch in row.archs
    ]
    return [generate(Choices.seeded(seed), profiles[seed % len(profiles)]) for seed in range(6)]


@pytest.mark.parametrize("recipe", RECIPES)
def test_every_output_of_a_recipe_is_compared(recipe):
    for sample in samples(recipe):
        judgement = judge(sample.module, external=True, suggestions=sample.suggestions)
        written, compared = tally(judgement.expectations)
        assert (judgement.verdict, judgement.unchecked) == ("valid", ())
        assert compared == written > 0


@pytest.mark.parametrize(("recipe", "name"), [("mx-product", "pto.tget_scale_addr"), ("pto.tquant.mx",) * 2])
def test_a_slice_keeps_bindings_and_the_writers_of_exponents(recipe, name):
    for sample in samples(recipe):
        (kernel,) = sample.module.kernels
        flow = Flow(kernel)
        exponents = {op["group_exp"] for op in flow.named("pto.tquant.mx")}
        stores = [op for op in flow.ops if is_output(op) and (not exponents or op.get("src") in exponents)]
        kept = with_function(sample.module, kernel, sliced(flow, stores))
        assert [op.name for op in kept.walk()].count(name) == len(flow.named(name)) > 0
