"""The JSON report as one HTML page that needs no network. The scripts beside this file draw it."""

import base64
import hashlib
import importlib.resources
import json
import pathlib
import string
from typing import Any

from ascendcore.reports.page import contents

_SCRIPTS = ("dom.js", "source.js", "memory.js", "maps.js", "page.js")


def _asset(name: str) -> str:
    return importlib.resources.files(__name__).joinpath(name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _embedded(data: object) -> str:
    """With no `<`, nothing in it can end the element that holds it."""
    return json.dumps(data, separators=(",", ":"), check_circular=False).replace("<", "\\u003c")


def render(report: dict[str, Any], root: pathlib.Path) -> str:
    """Paths are shown relative to `root`."""
    style, script = _asset("page.css"), "\n".join(map(_asset, _SCRIPTS))
    report = report | {"root": str(root)}
    data = _embedded(contents.fitted(report, lambda _: 0))
    if len(data) > contents.MOST_BYTES:  # only then is each part worth measuring
        data = _embedded(contents.fitted(report, lambda part: len(_embedded(part)) + 1))
    policy = f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}"
    return string.Template(_asset("page.html")).substitute(policy=policy, style=style, script=script, data=data)
