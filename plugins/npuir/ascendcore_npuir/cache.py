"""Verdicts on disk. Each is written aside and renamed into place, so processes need no lock."""

import contextlib
import functools
import hashlib
import json
import os
import pathlib
import tempfile

import attrs
import platformdirs

from ascendcore_npuir.jobs import Job
from ascendcore_npuir.toolchain import Toolchain
from ascendcore_npuir.verdicts import Verdict


@functools.cache
def _own_digest() -> str:
    """This plugin's code decides how a job is run and read, so it is part of the key."""
    files = sorted(pathlib.Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _path(job: Job, toolchain: Toolchain) -> pathlib.Path:
    key = hashlib.sha256(f"{job.digest} {toolchain.fingerprint} {_own_digest()}".encode()).hexdigest()
    root = os.environ.get("ASCENDCORE_CACHE_DIR") or platformdirs.user_cache_dir("ascendcore")
    return pathlib.Path(root, "verdicts", f"{key[:40]}.json")


def load(job: Job, toolchain: Toolchain) -> Verdict | None:
    try:
        return Verdict.from_dict(json.loads(_path(job, toolchain).read_bytes()))
    except (OSError, ValueError, LookupError, TypeError):
        return None


def store(job: Job, toolchain: Toolchain, verdict: Verdict) -> None:
    """A cache that cannot be written only makes the next run slower."""
    path = _path(job, toolchain)
    with contextlib.suppress(OSError):
        for folder in (path.parent.parent, path.parent):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as aside:
            (draft := pathlib.Path(aside, path.name)).write_text(json.dumps(attrs.asdict(verdict)), encoding="ascii")
            draft.replace(path)
