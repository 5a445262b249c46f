"""Downloading some files of a repository, and reading them as records."""

import csv
import io
import json
import os
import subprocess
import tempfile
import zipfile
from pathlib import Path, PurePosixPath

HOST = "https://github.com"


class SourceError(Exception):
    """A source cannot be downloaded, or does not have the layout that we expect."""


class Files:
    """The files of a repository that match some glob patterns. Each pattern must match a file."""

    def __init__(self, repository, *patterns, branch=None):
        self.repository, self.patterns, self.branch = repository, patterns, branch


class Record(dict):
    """A JSON object or a table's row. It knows its file, so that an error can name it."""

    def __init__(self, file, fields):
        super().__init__(fields)
        self.file = file

    def __missing__(self, field):
        raise SourceError(f"{self.file} has no field {field!r}; it has {list(self)}")

    def translate(self, field, meanings):
        """What a field's value means. A label that we do not know is an error, and not a guess."""
        for value, meaning in meanings.items():
            if self[field] == value:
                return meaning
        raise SourceError(f"{self.file} has {field!r} = {self[field]!r}; expected {list(meanings)}")


def load(files):
    """The records of all the files, by pattern and then by path."""
    records = []
    with tempfile.TemporaryDirectory() as scratch:
        clone = download(files, Path(scratch))
        for pattern in files.patterns:
            paths = sorted(clone.glob(pattern))
            if not paths:
                raise SourceError(f"{files.repository} has no file like {pattern}")
            for path in paths:
                file = PurePosixPath(files.repository, path.relative_to(clone).as_posix())
                try:
                    records += parse(file, read_text(path))
                except (ValueError, csv.Error, zipfile.BadZipFile) as error:
                    raise SourceError(f"{file} cannot be read: {error}") from error
    return records


def download(files, scratch):
    """Clone only the matching files, since some of the repositories are very large."""
    # git copies a template into the new .git, which gets the patterns there before the checkout.
    template, clone = scratch / "template", scratch / "clone"
    (template / "info").mkdir(parents=True)
    (template / "info/sparse-checkout").write_text("\n".join(files.patterns) + "\n")
    command = ["git", "clone", "--quiet", "--depth=1", "--filter=blob:none"]
    command += [f"--template={template}", "--config=core.sparseCheckout=true"]
    command += ["--config=core.sparseCheckoutCone=false"]
    if files.branch:
        command.append(f"--branch={files.branch}")
    url = f"{HOST}/{files.repository}"
    # GitHub asks for a password when a repository is gone.
    environment = os.environ | {"GIT_TERMINAL_PROMPT": "0"}
    done = subprocess.run([*command, url, clone], env=environment, capture_output=True, text=True)
    if done.returncode:
        raise SourceError(f"git could not clone {url}: {' '.join(done.stderr.split())}")
    return clone


def read_text(path):
    if path.suffix != ".zip":
        return path.read_text(encoding="utf-8-sig")
    with zipfile.ZipFile(path) as archive:  # a.jsonl.zip holds a.jsonl
        if path.stem not in archive.namelist():
            raise ValueError(f"it holds {archive.namelist()}, and not {path.stem}")
        return archive.read(path.stem).decode("utf-8-sig")


def parse(file, text):
    """The records of a table, JSON Lines, a JSON list, or a JSON object of records by id."""
    if file.suffix in (".csv", ".tsv"):
        dialect = "excel" if file.suffix == ".csv" else "excel-tab"
        return [Record(file, row) for row in csv.DictReader(io.StringIO(text), dialect=dialect)]
    decode = json.JSONDecoder(object_hook=lambda fields: Record(file, fields)).decode
    try:
        whole = decode(text)
    except json.JSONDecodeError:  # several sources keep JSON Lines in a .json file
        return [decode(line) for line in text.split("\n") if line.strip()]
    if isinstance(whole, list):
        return whole
    if all(isinstance(value, dict) for value in whole.values()):
        return list(whole.values())
    return [whole]
