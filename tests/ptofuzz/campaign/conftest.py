import pytest

from ptofuzz.campaign.coordinator import Campaign, Settings
from ptofuzz.campaign.summary import summarize
from ptofuzz.checking.files import read_case
from ptofuzz.execute.preflight import check_runtime
from ptofuzz.targets.target import Target
from tests.labelled import CASES


@pytest.fixture(scope="session", autouse=True)
def built_runtime():
    check_runtime(Target())


@pytest.fixture
def night(tmp_path, monkeypatch):
    """Runs a campaign in this process, on the named case alone unless told otherwise. Gives its summary."""
    monkeypatch.setattr("ptofuzz.campaign.start.check_runtime", lambda target: None)

    def run(*faults, case="subset-grows", archs=("a3",), watch=lambda campaign: None, **settings):
        settings = {"programs": 1, "own_kernels": [read_case(CASES[case].path, None, {})]} | settings
        folders = tmp_path / "crashes", tmp_path / "state"
        campaign = Campaign(Settings(Target(faults=faults), archs, 1, 1, *folders, **settings))
        campaign.run(lambda: watch(campaign))
        return summarize(campaign)

    return run
