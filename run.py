"""Run markscheme or its tests from a fresh clone, in a virtual environment made on first use.

python run.py score examples/answers.jsonl
python run.py test [PYTEST ARGUMENTS]
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
HOME = ROOT / ".venv"
PYTHON = HOME / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TORCH = "torch==2.13.0"  # the version that the tests are run with
IN_PARALLEL = ["--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile"]


def install(name, *steps):
    """Run each `pip install`, unless that was done since pyproject.toml last changed."""
    stamp = HOME / f"{name}.installed"
    if stamp.exists() and stamp.stat().st_mtime > (ROOT / "pyproject.toml").stat().st_mtime:
        return
    if not PYTHON.exists():
        venv.create(HOME, with_pip=True)
    print(f"Installing into {HOME} ...", file=sys.stderr)
    for step in steps:
        pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *step]
        if subprocess.call(pip, cwd=ROOT, stdout=sys.stderr):
            sys.exit("The installation failed.")
    stamp.touch()


def main(arguments):
    if sys.version_info < (3, 10):  # noqa: UP036
        return "markscheme needs Python 3.10 or later."
    if arguments[:1] == ["test"]:
        if sys.version_info < (3, 11):
            return "The tests need Python 3.11 or later, as TRL and the MCP SDK do."
        # Most of it is never imported. The rest is compiled once, for the tests' many processes.
        install("test", ["--no-compile", TORCH], ["--no-compile", "-e", ".[test]"])
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests' processes share the cores
        return subprocess.call([PYTHON, "-m", "pytest", *IN_PARALLEL, *arguments[1:]], cwd=ROOT)
    install("base", ["-e", "."])
    return subprocess.call([PYTHON, "-m", "markscheme", *arguments])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
