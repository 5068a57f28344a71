"""Runs a sample of an outside project's Triton tests, and prints the files that pass and the kernels launched.

It installs what the project needs into a folder of its own, so this environment stays as it is. Options that it does
not know go to pytest, and must be written as --option=value. Out-of-bounds accesses are warnings.
"""

import argparse
import os
import pathlib
import shlex
import site
import subprocess
import sys
import sysconfig
import tomllib
import venv

HERE = pathlib.Path(__file__).resolve().parent
PROJECTS = tomllib.loads((HERE / "projects.toml").read_text(encoding="utf-8"))
IMPORTED_LATE = ("ml_dtypes", "sympy", "torch._dynamo", "torch.distributed.tensor")
"""Each takes up to a second, at the first launch or comparison of every fork."""


def parse():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("checkout", type=pathlib.Path, help=f"of {', '.join(PROJECTS)}")
    parser.add_argument("--only", nargs="+", metavar="PATTERN", default=["*"], help="the names of the files to run")
    parser.add_argument("--every", type=int, metavar="N", default=1, help="run only every Nth file")
    parser.add_argument("--packages", type=pathlib.Path, default=HERE.parents[1] / ".venv-suites", help="install here")
    return parser.parse_known_args()


def installed(name, project, packages):
    """The folder of the project's packages. pip also sees this environment's, so it never fetches a second torch."""
    home = packages.resolve() / name
    folder = pathlib.Path(sysconfig.get_path("purelib", "venv", {"base": home}))
    stamp, wanted = home / "installed", repr([project["install"], project.get("entry_points")])
    if not stamp.exists() or stamp.read_text(encoding="utf-8") != wanted:
        venv.create(home, symlinks=True)
        lines = (f"import site; site.addsitedir({each!r})\n" for each in site.getsitepackages())
        (folder / "outer.pth").write_text("".join(lines), encoding="utf-8")
        pip = [home / "bin" / "python", "-m", "pip", "install", "--quiet", "--no-compile"]
        for arguments in project["install"]:
            subprocess.run([*pip, *arguments.split()], check=True)
        declare_entry_points(folder, project.get("entry_points", {}))
        stamp.write_text(wanted, encoding="utf-8")
    return folder


def declare_entry_points(folder, groups):
    (info := folder / "checkout-0.dist-info").mkdir(exist_ok=True)
    (info / "METADATA").write_text("Name: checkout\nVersion: 0\n", encoding="utf-8")
    sections = (f"[{group}]\n{line}\n" for group, line in groups.items())
    (info / "entry_points.txt").write_text("".join(sections), encoding="utf-8")


def test_files(project, checkout):
    found = {path for pattern in project["files"].split() for path in (checkout / project["folder"]).glob(pattern)}
    for reason, patterns in project.get("left_out", {}).items():
        left_out = {path for path in found if any(map(path.match, patterns.split()))}
        print(f"left out: {len(left_out)} files {reason}", flush=True)
        found -= left_out
    return sorted(found)


def main():
    args, options = parse()
    checkout = args.checkout.resolve()
    name = next((name for name, project in PROJECTS.items() if (checkout / project["marker"]).exists()), None)
    if name is None:
        sys.exit(f"{checkout} is not a checkout of {', '.join(PROJECTS)}")
    project = PROJECTS[name]
    files = [path for path in test_files(project, checkout) if any(map(path.match, args.only))][:: args.every]
    if not files:
        sys.exit("no test file matches")
    env = os.environ | project.get("env", {}) | {"OMP_NUM_THREADS": "1"}  # OpenMP's threads do not survive a fork
    env.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # huge pages, or large tensors spend most of their time in faults
    env.pop("PYTHONDONTWRITEBYTECODE", None)  # or each fork would compile what it imports
    path = [HERE, *(checkout / each for each in project.get("env", {}).get("PYTHONPATH", "").split())]
    path += [installed(name, project, args.packages), *filter(None, [os.environ.get("PYTHONPATH")])]
    env["PYTHONPATH"] = os.pathsep.join(map(str, path))
    words = [sys.executable, "-m", "pytest", "-q", "-p", "sampling", "-p", "no:cacheprovider", "-o", "log_cli=false"]
    words += ["--ascend-warn=out-of-bounds", *shlex.split(project.get("options", ""))]
    words += [f"--sample-preload={module}" for module in (*project.get("preload", ()), *IMPORTED_LATE)]
    words += [f"--sample-script={name}" for name in project.get("scripts", ())]
    os.chdir(checkout)
    os.execve(sys.executable, [*words, *options, *map(str, files)], env)


if __name__ == "__main__":
    main()
