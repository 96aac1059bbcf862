from pathlib import Path

import pytest


def pytest_addoption(parser):
    parser.addoption("--ptoas", help="the command of a real ptoas 0.27")
    parser.addoption("--ptoas-source", help="a checkout of hw-native-sys/PTOAS, for its model kernels")


@pytest.fixture(scope="session")
def ptoas(request):
    return request.config.getoption("--ptoas") or pytest.skip("needs a real ptoas 0.27: pass --ptoas=COMMAND")


@pytest.fixture(scope="session")
def ptoas_source(request):
    given = request.config.getoption("--ptoas-source")
    return Path(given or pytest.skip("needs upstream's model kernels: pass --ptoas-source=DIR"))
