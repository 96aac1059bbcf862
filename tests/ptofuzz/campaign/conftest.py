import pytest

from ptofuzz.campaign.nightly.policy import Nightly
from ptofuzz.campaign.nightly.summary import summarize
from ptofuzz.campaign.policy import Settings
from ptofuzz.execute.preflight import check_runtime
from ptofuzz.execute.sources import read_case
from ptofuzz.targets.target import Target
from tests.labelled import CASES


@pytest.fixture(scope="session", autouse=True)
def built_runtime():
    check_runtime(Target())


@pytest.fixture
def night(tmp_path, monkeypatch):
    """Runs a campaign in this process, on the named case alone unless told otherwise. Gives its summary."""
    monkeypatch.setattr("ptofuzz.campaign.engine.check_runtime", lambda target: None)

    def run(*faults, case="subset-grows", archs=("a3",), watch=lambda nightly: None, **settings):
        kernels = settings.pop("own_kernels", [read_case(CASES[case].path, None, {})])
        settings = Settings(
            Target(faults=faults), archs, 1, 1, **{"programs": 1, "kernels": tuple(kernels)} | settings
        )
        nightly = Nightly(settings, tmp_path / "crashes", tmp_path / "state")
        nightly.run(lambda: watch(nightly))
        return summarize(nightly)

    return run
