import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from urllib.request import urlopen

import pytest


@contextmanager
def _serving(*arguments, token=""):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "markscheme", "serve", *arguments, "--port", str(port)]
    with subprocess.Popen(command, env={**os.environ, "MARKSCHEME_TOKEN": token}) as process:
        try:
            url = f"http://127.0.0.1:{port}"
            while process.poll() is None:
                with suppress(OSError), urlopen(f"{url}/health"):
                    break
                time.sleep(0.05)
            yield url, process
        finally:
            process.terminate()


@pytest.fixture
def serving():
    """Runs `markscheme serve` for the length of a `with` block, giving its url and process."""
    return _serving
