"""Where a state lives."""

from __future__ import annotations

import os
import time
from abc import ABC, abstractmethod
from pathlib import Path

from ..errors import RefusedError
from ..model.states.state import State
from ..system.files import write_atomically
from ..system.session import Session


class StateStore(ABC):
    """Reads one state, and replaces it only if it is still what was read."""

    def __init__(self, session: Session, description: str, backup_directory: Path) -> None:
        self.session = session
        self.description = description
        self._backup_directory = backup_directory

    @abstractmethod
    def read(self) -> State:
        """The stored state, which is empty where there is none yet."""

    @abstractmethod
    def _replace(self, new: State, expected: State) -> None:
        """Store `new`, or raise `self.conflict()` where the store no longer holds `expected`."""

    def write(self, new: State, expected: State) -> Path | None:
        """Store `new` as the successor of `expected`. Returns the backup of `expected`, where there was a state."""
        self.session.check_running()
        # Not `exists`: a state that is too damaged to be read is worth a backup too.
        backup = self.back_up(expected) if expected.raw.strip() else None
        try:
            with self.session.finishing():
                self._replace(self.successor(new, expected), expected)
        except RefusedError:
            # Nothing was written, which no other failure can promise.
            if backup:
                backup.unlink()
            raise
        return backup

    def successor(self, new: State, expected: State) -> State:
        """What `write` stores."""
        return new.with_fields(serial=expected.serial + 1) if expected.exists else new

    def back_up(self, state: State, directory: Path | None = None) -> Path:
        # The name matches the `*.tfstate.*` that projects already keep out of version control.
        stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        path = (directory or self._backup_directory) / f"terraform.tfstate.{stamp}-{os.urandom(3).hex()}.backup"
        write_atomically(path, state.raw, durable=True)
        return path

    def conflict(self) -> RefusedError:
        return RefusedError(f"{self.description} changed while this task ran, so nothing was written. Run it again.")
