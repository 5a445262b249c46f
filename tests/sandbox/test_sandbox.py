"""Every program here is bounded in itself, and aims only at what the test has set up."""

import asyncio
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from markscheme import OutageError, SetupError
from markscheme.background import compute
from markscheme.sandbox import box, launch, rules
from markscheme.sandbox.box import Sandbox, in_force, start
from markscheme.sandbox.programs import run_python

BUSY = "import time\nwhile time.process_time() < 5: pass"


def run(source, stdin=b"", **limits):
    with start(Sandbox(**limits), run_python, source, stdin=stdin) as program:
        return program.wait()


def is_refused(source, **limits):
    """Only an error from the system counts, so that a typo cannot pass for a guard."""
    guarded = f"import os, socket\ntry: exec({source!r})\nexcept OSError: print('refused')"
    return run(guarded, **limits).output == b"refused\n"


def is_gone(pid, patience=0):
    ends = time.monotonic() + patience
    while True:
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        if time.monotonic() >= ends:
            return False
        time.sleep(0.05)


@pytest.fixture
def private(tmp_path):
    (path := tmp_path / "private.txt").write_text("secret")
    return path


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("print(input()[::-1], __name__)", "cba __main__"),
        ("import os; print(os.read(0, os.fstat(0).st_size))", "b'abc\\n'"),
        ("print(len(str(7 ** 9000)))", "7606"),
        ("print('é'); exit()", "é"),
        ("open('a', 'w').write('x'); import os; os.mkdir('d'); print(open('a').read())", "x"),
        ("import tempfile; print(tempfile.TemporaryFile().write(b'ab'))", "2"),
        ("import asyncio; print(asyncio.run(asyncio.sleep(0, 5)))", "5"),
        (
            "import threading\nfor n in range(200): t = threading.Thread(); t.start(); t.join()\n"
            "print(n)",
            "199",
        ),
        (
            "from resource import *; setrlimit(RLIMIT_STACK, (2**28, getrlimit(3)[1])); print(1)",
            "1",
        ),
        ("import subprocess, sys; subprocess.run([sys.executable, '-c', 'print(2)'])", "2"),
        ("import atexit; atexit.register(print, 1)", "1"),
        ("out = open(1, 'w'); out.write('unflushed')", "unflushed"),
        ("import numpy; print(numpy.arange(4).sum())", "6"),
        (
            "import threading, time; threading.stack_size(2**28)\n"
            "threading.Thread(target=lambda: (time.sleep(0.05), print('late'))).start()",
            "late",
        ),
    ],
)
def test_ordinary_programs_run(source, output):
    ending = run(source, stdin=b"abc\n")
    assert (ending.fault, ending.output.decode().strip()) == ("", output)


@pytest.mark.parametrize(
    "attempt",
    [
        "open(P).read()",
        "open(P, 'a').write('x')",
        "os.open(P, os.O_RDONLY | os.O_TRUNC)",
        "os.truncate(P, 0)",
        "os.remove(P)",
        "os.rename(P, 'mine')",
        "os.link(P, 'mine')",
        "os.symlink(P, 'mine'); open('mine').read()",
        "os.chmod(P, 0)",
        "os.utime(P, (0, 0))",
        "os.listdir(os.path.dirname(P))",
        "open(P + '.new', 'w')",
        f"open({__file__!r}).read()",
        f"open('/proc/{os.getpid()}/environ').read()",
    ],
    ids=lambda attempt: attempt[:12],
)
def test_other_files_are_out_of_reach(private, attempt):
    before = private.stat()
    assert is_refused(f"P = {str(private)!r}; {attempt}")
    assert (private.stat(), list(private.parent.iterdir())) == (before, [private])


def test_a_rename_leaves_no_uncounted_file():
    rename = "ctypes.CDLL(None).renameat2(-100, b'a', -100, b'b', 4)"
    assert run(f"import ctypes; open('a', 'w'); print({rename})").output == b"-1\n"


def test_a_file_can_be_made_readable_and_no_more(private):
    readable = (str(private),)
    assert run(f"print(open({str(private)!r}).read())", readable=readable).output == b"secret\n"
    assert is_refused(f"open({str(private)!r}, 'w')", readable=readable)
    with pytest.raises(SetupError, match="full path"):
        run("", readable=("nowhere",))


@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM])
@pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_UNIX])
def test_the_tests_own_listener_is_out_of_reach(family, kind, tmp_path):
    with socket.socket(family, kind) as listener:
        listener.bind(("127.0.0.1", 0) if family == socket.AF_INET else str(tmp_path / "s"))
        listener.setblocking(False)
        if kind == socket.SOCK_STREAM:
            listener.listen()
        sending = f"s.connect({listener.getsockname()!r}); s.send(b'x')"
        assert is_refused(f"s = socket.socket({family:d}, {kind:d}); {sending}")
        if family == socket.AF_UNIX:
            assert is_refused(f"s = socket.socketpair(type={kind:d})[0]; {sending}")
        with pytest.raises(BlockingIOError):
            listener.accept() if kind == socket.SOCK_STREAM else listener.recv(1)


@pytest.mark.parametrize("scoped", [True, False])
def test_no_signal_gets_out(scoped, monkeypatch, tmp_path):
    if not scoped:  # as on an older kernel
        monkeypatch.setattr(rules, "_SCOPES_SIGNALS", 99)
        monkeypatch.setattr(rules, "call_rules", rules.call_rules.__wrapped__)
    own = {"readable": (str(tmp_path),)}  # and so a parent of its own
    with subprocess.Popen(["sleep", "20"]) as bystander:
        assert is_refused(f"os.kill({bystander.pid}, 15)", **own)
        assert is_refused("os.kill(os.getppid(), 0)", **own)
        assert bystander.poll() is None
        bystander.kill()


@pytest.mark.parametrize(
    "attempt", ["os.setsid()", "os.setpgid(0, 0)", "os.memfd_create('m')", "os.chmod('.', 0o700)"]
)
def test_a_child_gives_up_what_its_parent_may_do(attempt):
    assert is_refused(attempt)


def test_nothing_is_inherited(monkeypatch, tmp_path):
    monkeypatch.setenv("SOME_API_KEY", "hunter2")
    own = {"readable": (str(tmp_path),)}
    run("import os; os.mkdir('d', 0); open('f', 'w'); mark = 'left' + 'over'", **own)
    source = """
import gc, os
print(os.listdir(), 'hunter2' in str(os.environ))
for fd in range(3, 256):
    try: print(os.fstat(fd))
    except OSError: pass
gc.unfreeze()
print(any(type(x) is dict and 'mark' in x for x in gc.get_objects()))"""
    assert run(source, **own).output == b"[] False\nFalse\n"


@pytest.mark.parametrize(
    ("source", "limits", "fault"),
    [
        (BUSY, {"seconds": 0.2}, "ran past 0.2 s of processor time"),
        ("import time; time.sleep(5)", {"wall_seconds": 0.2}, "had not ended after 0.2 s"),
        ("bytearray(300 << 20)", {"memory_mb": 128}, "MemoryError"),
        ("import resource as r; r.setrlimit(r.RLIMIT_AS, (-1, -1))", {}, "not allowed"),
        ("open('f', 'wb', 0).writelines([bytes(1 << 20)] * 3)", {"file_mb": 1}, "too large"),
        ("for n in range(200): open(str(n), 'w')", {}, "more than 128 files"),
        ("print('x' * (3 << 20))", {"output_mb": 1}, "wrote more than 1 MiB"),
        ("import sys; sys.stderr.write('x' * (3 << 20))", {"output_mb": 1}, "more than 1 MiB"),
        ("import os\nfor _ in range(4): os.fork()", {"processes": 3}, "more than 3 processes"),
        (
            "import threading, time; threading.stack_size(2**16)\n"
            "for _ in range(200): threading.Thread(target=time.sleep, args=[5]).start()",
            {},
            "more than 128 threads",
        ),
        ("import ctypes; ctypes.string_at(0)", {}, "crashed"),
        ("1 / 0", {}, "ZeroDivisionError"),
        ("exit(3)", {}, "exit status 3"),
    ],
    ids=range(13),
)
def test_the_limits(source, limits, fault):
    assert fault in run(source, **limits).fault
    assert run("print(1)", **limits).output == b"1\n"


def test_waiting_uses_no_processor_time():
    assert run("import time; time.sleep(0.8)", seconds=0.4).fault == ""


def test_nothing_outlives_the_run():
    source = """
import os, time
for _ in range(3):
    if not os.fork():
        if pid := os.fork():
            os.write(1, b'%d ' % pid)
        else:
            time.sleep(20)
        os._exit(0)
    os.wait()"""
    orphans = list(map(int, run(source).output.split()))
    assert [is_gone(pid) for pid in orphans] == [True] * 3


SLEEPER = "import os, time; print(os.getpid(), os.getppid(), os.getcwd(), flush=1); time.sleep(20)"


def test_nothing_outlives_a_user_who_is_killed():
    script = f"""
from markscheme.sandbox import box, programs
program = box.start(box.Sandbox(), programs.run_python, {SLEEPER!r}, stdin=b"")
print(program.line().decode(), flush=True)
program.wait()"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as user:
        child, parent, folder = user.stdout.readline().decode().split()
        user.kill()
    assert is_gone(int(child), patience=10)
    assert is_gone(int(parent), patience=10)
    assert not Path(folder).exists()


def test_a_parent_that_dies_is_an_outage_and_is_replaced():
    with start(Sandbox(), run_python, SLEEPER, stdin=b"") as program:
        child, parent, _ = program.line().split()
        os.kill(int(parent), signal.SIGKILL)
        with pytest.raises(OutageError, match="sandbox failed"):
            program.wait()
    assert is_gone(int(child), patience=10)
    assert run("print(1)").output == b"1\n"


def test_a_cancelled_wait_ends_the_program():
    pids = []

    def work():
        with start(Sandbox(), run_python, SLEEPER, stdin=b"") as program:
            pids.append(int(program.line().split()[0]))
            program.wait()

    async def give_up():
        task = asyncio.ensure_future(compute(work))
        while not pids:
            await asyncio.sleep(0.01)
        task.cancel()

    asyncio.run(give_up())
    assert is_gone(pids[0], patience=10)


def test_without_isolation_it_refuses_unless_told_otherwise(monkeypatch, private, caplog):
    assert "Landlock" in in_force(Sandbox())

    def missing():
        raise OSError("no Landlock")

    monkeypatch.setattr(rules, "described", missing)
    monkeypatch.setattr(box, "_probe", box.cache(box._probe.__wrapped__))
    with pytest.raises(SetupError, match=r"no Landlock.*allow_unconfined"):
        run("")
    ending = run(f"print(open({str(private)!r}).read())", allow_unconfined=True)
    assert ending.output == b"secret\n"
    assert "NOT isolated" in caplog.text
    assert "ran past" in run(BUSY, seconds=0.2, allow_unconfined=True).fault


def test_a_wrapper_keeps_the_limits():
    wrapper = ("env", "WRAPPED=yes")
    assert in_force(Sandbox(wrapper=wrapper)) == "programs are isolated by env"
    source = "import os; print(os.environ['WRAPPED'], input())"
    assert run(source, b"in", wrapper=wrapper).output == b"yes in\n"
    assert "ran past" in run(BUSY, seconds=0.2, wrapper=wrapper).fault
    for broken in (("no-such-wrapper",), ("false",)):
        with pytest.raises(SetupError, match="wrapper could not run"):
            run("", wrapper=broken)


@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
def test_bubblewrap(private):
    shown = {
        "/usr",
        "/lib",
        "/lib64",
        sys.prefix,
        sys.base_prefix,
        Path(launch.__file__).parents[2],
    }
    binds = [str(part) for path in shown for part in ("--ro-bind-try", path, path)]
    wrapper = ("bwrap", "--unshare-all", "--die-with-parent", "--tmpfs", "/tmp", *binds)
    if subprocess.run([*wrapper, sys.executable, "-V"], capture_output=True).returncode:
        pytest.skip("namespaces are not allowed here")
    assert is_refused(f"open({str(private)!r})", wrapper=wrapper)
