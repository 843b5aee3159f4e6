import pytest

from protocol_model.analyses.outcomes import Request, outcomes
from protocol_model.inputs.scenario import Phase, Scenario, load_scenario

from .pools import submit_text


@pytest.fixture
def scenario(tmp_path):
    """Makes a scenario of knobs and, for each phase, the users' jobs."""

    def make(knobs, *phases, factors=None, **more):
        files = [tmp_path / f"{number}.sub" for number in range(len(phases))]
        for file, jobs in zip(files, phases, strict=True):
            file.write_text(jobs if isinstance(jobs, str) else submit_text(jobs))
        return Scenario(
            "test",
            tmp_path / "scenario.toml",
            settings=tuple(f"{knob} = {value}" for knob, value in knobs.items()),
            priority_factors=factors or {},
            phases=tuple(map(Phase, files)),
            **more,
        )

    return make


@pytest.fixture
def predict(scenario):
    return lambda *arguments, **options: outcomes(scenario(*arguments, **options))


@pytest.fixture(scope="session")
def recorded_pools(recordings):
    folders = sorted(path.parent for path in recordings.glob("basic/*/outcome.json"))
    return {each: Request(load_scenario(each)).pool for each in folders}
