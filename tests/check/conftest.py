import pytest

import ascendcore
from ascendcore.backend.findings import collecting


@pytest.fixture(autouse=True)
def _under_check(windows_at_any_size):
    with ascendcore.use("check"):
        yield


@pytest.fixture
def found():
    """Calls a function as `ascendcore check` would, and gives the code and the source line of each finding."""

    def run(launch, *args, **kwargs):
        with collecting() as findings:
            launch(*args, **kwargs)
        run.text = "\n".join(finding.diagnostic.render(finding.level) for finding in findings)
        return [(finding.diagnostic.code, finding.diagnostic.location.source) for finding in findings]

    return run
