import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from compiler.runner import Runner
from compiler.runner.cxx import identify


def pytest_addoption(parser):
    parser.addoption("--ptoas", help="the command of a real ptoas 0.27")
    parser.addoption("--ptoas-060", help="the command of a real ptoas 0.60")
    parser.addoption("--ptoas-source", help="a checkout of hw-native-sys/PTOAS, for its model kernels")
    parser.addoption("--pto-isa", help="a checkout of hw-native-sys/pto-isa, for its CPU simulator")
    parser.addoption("--upstream-cxx", default="g++-14", help="the C++ compiler for that simulator")
    parser.addoption("--cxx", default="g++", help="the C++ compiler for the shim")
    parser.addoption("--emulator", default="", help="the command that runs what a cross --cxx builds")


@pytest.fixture(scope="session", autouse=True)
def cxx(request):
    """Every Runner in this process that would take g++ takes --cxx and --emulator."""
    chosen, emulator = map(request.config.getoption, ("--cxx", "--emulator"))
    set_up = Runner.__init__

    def with_chosen(self, cxx="g++", *args, **options):
        if cxx == "g++":
            cxx, options = chosen, {**options, "emulator": emulator}
        set_up(self, cxx, *args, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Runner, "__init__", with_chosen)
        yield identify(chosen)


@pytest.fixture(scope="session")
def ptoas(request):
    return request.config.getoption("--ptoas") or pytest.skip("needs a real ptoas 0.27: pass --ptoas=COMMAND")


@pytest.fixture(scope="session")
def ptoas_060(request):
    given = request.config.getoption("--ptoas-060")
    return given or pytest.skip("needs a real ptoas 0.60: pass --ptoas-060=COMMAND")


@pytest.fixture(scope="session")
def ptoas_source(request):
    given = request.config.getoption("--ptoas-source")
    return Path(given or pytest.skip("needs upstream's model kernels: pass --ptoas-source=DIR"))


@pytest.fixture(scope="session")
def simulator(request):
    """The checkout and its C++ compiler."""
    given = request.config.getoption("--pto-isa")
    checkout = Path(given or pytest.skip("needs upstream's CPU simulator: pass --pto-isa=DIR"))
    return checkout.absolute(), request.config.getoption("--upstream-cxx")


@pytest.fixture
def cli(tmp_path):
    """Runs the real command in an empty folder."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "ptofuzz", *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **options)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture
def fake_ptoas(tmp_path):
    """Makes a `--ptoas` command from shell lines, in which `builtin_compile` does the real work."""

    def make(lines):
        script = tmp_path / "fake ptoas.sh"
        script.write_text(
            f'builtin_compile() {{ {shlex.quote(sys.executable)} -m ptofuzz compile "$@"; }}\n{lines}\n'
        )
        return shlex.join(["sh", str(script)])

    return make
