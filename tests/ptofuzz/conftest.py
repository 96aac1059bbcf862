import pytest

from compiler.builtin import BuiltinCompiler
from ptofuzz.execute.harness import Harness
from ptofuzz.targets.compiler import Capabilities
from ptofuzz.targets.ptoas.command import Command
from ptofuzz.targets.target import Target
from ptoir.parser import parse


@pytest.fixture
def scripted(monkeypatch, tmp_path):
    """A harness whose ptoas is the builtin compiler in this process, behind `meddle`.

    The texts of its calls are kept in `calls`, and the option words of the latest in `words`.
    """
    monkeypatch.setattr("ptofuzz.targets.ptoas.probe_cache.cache_folder", lambda name: tmp_path / name)

    def make(meddle=lambda text, compilation: compilation, binary="true", flags=()):
        def compile_text(self, text, ours, **_):
            harness.calls.append(text)
            harness.words = ours
            return meddle(text, BuiltinCompiler().compile(parse(text)))

        monkeypatch.setattr(Command, "compile", compile_text)
        harness = Harness(Target((binary,), flags))
        harness.calls = []
        return harness

    return make


@pytest.fixture
def dumping(scripted):
    """The same, taken without probes to read every form and to print its IR."""

    def make(meddle):
        harness = scripted(meddle)
        harness.compiler.capabilities = Capabilities(shows_passes=True)
        return harness

    return make
