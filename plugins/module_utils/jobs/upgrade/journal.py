"""What a second run needs in order to finish the writing that a first one began."""

from __future__ import annotations

import base64
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...errors import RefusedError
from ...project.options import ProjectOptions
from ...system.files import write_atomically
from .draft import FileChange

FORMAT = 1
JOURNAL_FILE = "unfinished-upgrade.json"


@dataclass(frozen=True)
class Journal:
    target: str
    # The serial of each state before it was written, by workspace.
    serials: dict[str, int]
    files: dict[Path, FileChange]
    report: dict[str, Any]

    @classmethod
    def read(cls, options: ProjectOptions) -> Journal | None:
        path = _path(options, JOURNAL_FILE)
        if not path.exists():
            return None
        document = json.loads(path.read_bytes())
        if document["format"] != FORMAT:
            raise RefusedError(f"{path} was written by a later release. Upgrade plumbline.terraform.")
        files = {
            (options.directory.resolve() / name).resolve(): FileChange(
                None if before is None else base64.b64decode(before), base64.b64decode(after)
            )
            for name, (before, after) in document["files"].items()
        }
        return cls(document["target"], document["serials"], files, document["report"])

    def write(self, options: ProjectOptions) -> None:
        files = {
            os.path.relpath(path, options.directory.resolve()): [
                None if item is None else base64.b64encode(item).decode() for item in change
            ]
            for path, change in self.files.items()
        }
        document = {
            "format": FORMAT,
            "target": self.target,
            "serials": self.serials,
            "files": files,
            "report": self.report,
        }
        write_atomically(options.private_directory() / JOURNAL_FILE, json.dumps(document).encode(), durable=True)

    @staticmethod
    def discard(options: ProjectOptions) -> None:
        _path(options, JOURNAL_FILE).unlink(missing_ok=True)


def note_arrival(options: ProjectOptions, target: str, lineages: list[str]) -> None:
    """A backend does not tell who wrote its state, so the next run could not otherwise see that all is done."""
    write_atomically(options.private_directory() / "upgraded-1", _arrival(target, lineages), 0o644)


def has_arrived(options: ProjectOptions, target: str, lineages: list[str]) -> bool:
    path = _path(options, "upgraded-1")
    return path.exists() and path.read_bytes() == _arrival(target, lineages)


def _arrival(target: str, lineages: list[str]) -> bytes:
    return json.dumps([target, sorted(lineages)]).encode()


def _path(options: ProjectOptions, name: str) -> Path:
    return options.data_directory / "plumbline" / name
