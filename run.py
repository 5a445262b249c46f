"""Run markscheme or its tests from a fresh clone, in a virtual environment made on first use.

python run.py score examples/answers.jsonl
python run.py test [PYTEST ARGUMENTS]
python run.py hosts [NAME ...]    # test the adapters against Inspect AI, lm-eval and verifiers
"""

import os
import subprocess
import sys
import venv
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
TORCH = "torch==2.13.0"  # the version that the tests are run with
IN_PARALLEL = ["--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile"]

# The `pip install` steps for each host. Torch comes first, or pip would choose another version.
OURS = ["-e", ".", "pytest"]
VERL = ["verl==0.9.1", "TransferQueue", "cachetools", "pillow", "fastapi", "uvicorn"]
HOSTS = {
    "inspect-ai": [[*OURS, "inspect-ai==0.3.298"]],
    # Its table writer pins chardet below our floor, and works with ours all the same. In one step,
    # pip would go back to a very old release of that writer.
    "lm-eval": [["lm-eval==0.4.13"], OURS],
    "verifiers": [[*OURS, "verifiers==0.4.0"]],
    "verl": [[TORCH], [*OURS, *VERL]],
    # OpenRLHF's own requirements are for a GPU. verl's cover the part that is tested.
    "openrlhf": [[TORCH], [*OURS, *VERL], ["--no-deps", "openrlhf==0.11.2"]],
}
DEFAULT_HOSTS = ["inspect-ai", "lm-eval", "verifiers"]  # those that need no torch


def install(home, name, *steps):
    """Run each `pip install` in the environment at `home`, and return its Python.

    The steps are skipped if they were run since pyproject.toml and this file last changed.
    """
    python = home / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    stamp = home / f"{name}.installed"
    changed = max((ROOT / file).stat().st_mtime for file in ("pyproject.toml", "run.py"))
    if stamp.exists() and stamp.stat().st_mtime > changed:
        return python
    if not python.exists():
        venv.create(home, with_pip=True)
    print(f"Installing into {home} ...", file=sys.stderr)
    for step in steps:
        pip = [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *step]
        if subprocess.call(pip, cwd=ROOT, stdout=sys.stderr):
            sys.exit("The installation failed.")
    stamp.touch()
    return python


def host_passes(name):
    """Run one host's tests in an environment of its own, since the hosts' pins clash."""
    home = VENV / "hosts" / name
    python = install(home, "host", *(["--no-compile", *step] for step in HOSTS[name]))
    tests = ["tests/integrations/test_hosts.py", "-m", "hosts"]
    tests += ["-k", "test_" + name.replace("-", "_")]
    report = home / "report.xml"
    if subprocess.call([python, "-m", "pytest", *tests, "-rs", f"--junitxml={report}"], cwd=ROOT):
        return False
    # A test skips itself when it cannot find its host, which pytest counts as a success.
    return ElementTree.parse(report).find(".//skipped") is None


def test_hosts(names):
    for name in names:
        if name not in HOSTS:
            return f"There is no host called {name!r}. Choose from: {', '.join(HOSTS)}."
    if failed := [name for name in names if not host_passes(name)]:
        return f"Tests failed or were skipped for: {', '.join(failed)}."
    print(f"All tests passed for: {', '.join(names)}.")
    return 0


def main(arguments):
    if sys.version_info < (3, 10):  # noqa: UP036
        return "markscheme needs Python 3.10 or later."
    if arguments[:1] in (["test"], ["hosts"]):
        if sys.version_info < (3, 11):
            return "The tests need Python 3.11 or later, as TRL and the MCP SDK do."
        # Most of what is installed is never imported, so pip compiles none of it. The rest is
        # compiled once, for the tests' many processes.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    if arguments[:1] == ["test"]:
        python = install(VENV, "test", ["--no-compile", TORCH], ["--no-compile", "-e", ".[test]"])
        os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests' processes share the cores
        return subprocess.call([python, "-m", "pytest", *IN_PARALLEL, *arguments[1:]], cwd=ROOT)
    if arguments[:1] == ["hosts"]:
        return test_hosts(arguments[1:] or DEFAULT_HOSTS)
    python = install(VENV, "base", ["-e", "."])
    return subprocess.call([python, "-m", "markscheme", *arguments])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
