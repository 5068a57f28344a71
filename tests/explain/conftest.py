import json
import pathlib
import types

import pytest

import ascendcore
from ascendcore import scripts

collect_ignore = ["browser"]  # `make test-page` runs those


@pytest.fixture
def explain(tmp_path):
    """Calls a function as `ascendcore explain` would run a script, and gives the report."""

    def run(launch, *args, format="json", **keywords):
        output = pathlib.Path(tmp_path, f"report.{format}")

        def script(_):
            launch(*args, **keywords)
            return 0

        with ascendcore.use("explain"):
            options = types.SimpleNamespace(output=output, format=format)
            scripts.run_and_report(options, script)
        text = output.read_text(encoding="utf-8")
        return json.loads(text) if format == "json" else text

    return run
