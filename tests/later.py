"""Run code under a make-believe later release, in which every class of settings has been renamed
and has gained the option `added`."""

import subprocess
import sys

_PRELUDE = """
import inspect, markscheme.settings as home

def later(cls, settings=home.settings):
    if cls.__module__.startswith("markscheme.") and not cls.__name__.startswith("_"):
        cls.__annotations__ = {**inspect.get_annotations(cls), "added": "float"}
        cls.added, cls.__qualname__ = 1, f"Later{cls.__qualname__}"
    return settings(cls)

home.settings = later
from markscheme.rewards import OneBox
assert repr(OneBox()).startswith("LaterOneBox(") and "added=1" in repr(OneBox())
"""


def run_later(code, folder):
    """What `code` prints."""
    command = [sys.executable, "-c", _PRELUDE + code]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout
