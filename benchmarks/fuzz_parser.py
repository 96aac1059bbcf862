"""Atheris on our own parser: any bytes give a program that prints and reads back, or a message.

The arguments are libFuzzer's: `python -m benchmarks.fuzz_parser NEW_INPUTS tests/cases -max_total_time=300`.
"""

import random
import re
import sys

import atheris  # type: ignore[import-untyped]

with atheris.instrument_imports(include=["ptoir", "xdsl.parser", "xdsl.utils.mlir_lexer"]):
    from ptoir.dialect import OPS
    from ptoir.errors import SourceError
    from ptoir.generations import APRIL, AUGUST
    from ptoir.parser import decode, parse
    from ptoir.printer import print_module

_WORD = re.compile(rb'"[^"\n]*"|[%@#!^]?[\w.]+|\s+|.', re.DOTALL)
_KNOWN_WORDS = [
    word.encode()
    for word in (
        *OPS,
        *sorted({f"{{{key} = 1}}" for spec in OPS.values() for key in spec.attrs}),
        *("dense<1> : vector<4xi16>", "array<i32: 1, 0>", "affine_map<(a) -> (a)>", "loc(unknown)", "unit"),
        *("true", "-1", "1.5", "0x7FC0", "9223372036854775808", "f8E4M3FN", "i1", "ui8", "bf16", "index"),
    )
]


def read(data: bytes) -> None:
    try:
        module = parse(decode(data))
    except SourceError:
        return
    text = print_module(module, APRIL)
    for spelled in (text, print_module(module, AUGUST)):
        assert print_module(parse(spelled), APRIL) == text, spelled


def mutate(data: bytes, max_size: int, seed: int) -> bytes:
    """Half of the time by whole words, since most changes of a byte end in the lexer."""
    rng, words = random.Random(seed), _WORD.findall(data)
    if not words or rng.random() < 0.5:
        return bytes(atheris.Mutate(data, max_size))
    at, source = rng.randrange(len(words)), rng.randrange(len(words))
    new = rng.choice([[], [rng.choice(_KNOWN_WORDS)], words[source : source + rng.randint(1, 8)]])
    words[at : at + rng.choice((0, 1, 1, 3))] = new
    return b"".join(words)[:max_size]


if __name__ == "__main__":
    atheris.Setup([sys.argv[0], "-timeout=10", "-max_len=2048", *sys.argv[1:]], read, custom_mutator=mutate)
    atheris.Fuzz()
