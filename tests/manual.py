"""Carry out a page of the manual, block by block, as its reader would.

A block with `title="NAME"` is saved as that file. In a `console` block, the lines after a command
must be among those that it prints. No test may download or train at length, so the stand-ins
below take the place of models and servers.
"""

import os
import re
import shlex
import socket
import subprocess
import sys
from importlib import invalidate_caches
from importlib.metadata import metadata
from pathlib import Path
from types import ModuleType

from typer.testing import CliRunner

from markscheme import load_rubric, rl
from markscheme.cli import app

BLOCK = re.compile(r'(?ms)^```(\w*)(?: title="(.+?)")?\n(.*?)^```')
SHORT_RUN = (
    "learning.steps=1 learning.problems=2 learning.samples=2 logging.eval_problems=2 "
    "logging.eval_samples=1 environment.max_tokens=4 environment.max_length=1024"
)


class Reader:
    def __init__(self, monkeypatch, judge_url, stand_ins):
        """`stand_ins` maps a command to a function that gives the model to use for it."""
        self.monkeypatch, self.stand_ins, self.servers = monkeypatch, stand_ins, []
        with socket.create_server(("127.0.0.1", 0)) as unused:
            self.port = unused.getsockname()[1]
        self.judge_url, self.module = judge_url, ModuleType("page")
        monkeypatch.setenv("OPENAI_BASE_URL", judge_url)
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        monkeypatch.setitem(sys.modules, "page", self.module)

    def follow(self, text):
        text = text.replace("http://localhost:8000/v1", self.judge_url)
        text = text.replace("localhost:8000", f"127.0.0.1:{self.port}")
        text = text.replace("--port 8000", f"--port {self.port}")
        try:
            for language, title, code in BLOCK.findall(text):
                if title:
                    self.save(Path(title), code)
                else:
                    getattr(self, language)(code)
        finally:
            for server in self.servers:
                server.terminate()
                server.wait()

    def save(self, path, code):
        path.write_text(code)
        if path.suffix == ".py":  # the reader's next command would be a new process
            invalidate_caches()
            forget_modules_in(Path.cwd())

    def text(self, diagram):
        pass

    def python(self, code):
        exec(compile(code, "the page", "exec"), vars(self.module))

    def toml(self, code):
        if "[[reward]]" in code:
            Path("shown.toml").write_text(code)
            assert load_rubric("shown.toml").rewards
        else:
            Path("shown.toml").write_text(f'model = "m"\ndata.train = "rows.jsonl"\n{code}')
            rl.load_config("shown.toml")

    def sh(self, code):
        for line in code.replace("\\\n", "").splitlines():
            status, printed = self.run(line)
            assert status == 0, f"{line}\n{printed}"

    def console(self, code):
        for step in re.split(r"(?m)^\$ ", code)[1:]:
            line, *shown = step.splitlines()
            status, printed = self.run(line)
            assert status == int(bool(re.search("FAILED|verdict +incorrect", step))), printed
            lines = [own.split() for own in printed.splitlines()]
            assert [own for own in shown if own and own.split() not in lines] == [], printed

    def run(self, line):
        match shlex.split(line, comments=True):
            case ["cd", folder]:
                self.monkeypatch.chdir(folder)
            case ["export", setting]:
                self.monkeypatch.setenv(*setting.split("="))
            case ["pip", "install", wanted]:
                extras = set(re.fullmatch(r"(?:\.|markscheme)(?:\[(.+)\])?", wanted).groups(""))
                assert extras <= {"", *metadata("markscheme").get_all("Provides-Extra")}
            case ["python", "run.py", "test" | "hosts", *_]:
                pass  # these run the tests
            case ["markscheme", *arguments, "&"]:
                self.servers.append(
                    subprocess.Popen([sys.executable, "-m", "markscheme", *arguments])
                )
            case ["markscheme", *arguments] | ["python", "run.py", *arguments]:
                result = CliRunner().invoke(app, self.small(arguments), catch_exceptions=False)
                return result.exit_code, result.output
            case ["python", *arguments]:
                return in_a_process([sys.executable, *arguments])
            case ["curl", *arguments]:
                return in_a_process(["curl", "--fail", "--noproxy", "*", *arguments])
            case _:
                raise AssertionError(f"no test knows how to run {line}")
        return 0, ""

    def small(self, arguments):
        if arguments[0] == "fit":
            recipe = ["--learning-rate", "0.005", "--epochs", "4", "--max-wrong", "0.3"]
            return [*arguments, "--model", self.stand_ins["fit"](), *recipe]
        if arguments[0] in ("train", "eval"):
            settings = [f"model={self.stand_ins['train']()}", *SHORT_RUN.split()]
            return [*arguments, *(f"--set={setting}" for setting in settings)]
        return arguments


def in_a_process(command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    return done.returncode, done.stdout + done.stderr


def forget_modules_in(folder):
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(f"{folder}{os.sep}"):
            del sys.modules[name]
