"""Run one program so that only a deliberate, single SIGINT can interrupt it."""

from __future__ import annotations

import os
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from ..errors import InputError
from .session import Session

_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Finished:
    returncode: int
    output_file: Path
    stderr: str
    interrupted: bool

    @property
    def stdout(self) -> bytes:
        return self.output_file.read_bytes()


def run_process(
    session: Session,
    argv: Sequence[str],
    directory: Path,
    environment: Mapping[str, str],
    on_line: Callable[[bytes], None] | None = None,
) -> Finished:
    """Terraform loses state on SIGHUP or a closed pipe, so it gets a session of its own and writes to files."""
    session.check_running()
    output_file, error_file = session.new_file("stdout"), session.new_file("stderr")
    with output_file.open("ab") as stdout, error_file.open("ab") as stderr:
        try:
            process = subprocess.Popen(
                argv,
                cwd=directory,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        except OSError as error:
            raise InputError(f"{argv[0]} cannot be run: {error.strerror}. Check binary_path.") from None
    child = _Child(session, process)
    try:
        child.follow(output_file, on_line)
    finally:
        child.end()
    return Finished(process.returncode, output_file, error_file.read_text("utf-8", "replace"), child.interrupted)


class _Child:
    def __init__(self, session: Session, process: subprocess.Popen[bytes]) -> None:
        self._session = session
        self._process = process
        self._marker = session.directory / f"{process.pid}.running"
        self._marker.touch()
        # Joining a thread wakes at once, where Popen.wait with a timeout would sleep on.
        self._waiter = threading.Thread(target=process.wait, daemon=True)
        self._waiter.start()
        self.interrupted = False

    def follow(self, output_file: Path, on_line: Callable[[bytes], None] | None) -> None:
        partial, running = b"", True
        with output_file.open("rb") as output:
            while running:
                self._waiter.join(_POLL_SECONDS)
                running = self._waiter.is_alive()
                while on_line and (line := output.readline()):
                    partial += line
                    if partial.endswith(b"\n"):
                        on_line(partial)
                        partial = b""
                if self._session.must_stop:
                    self._interrupt()

    def end(self) -> None:
        self._interrupt()
        self._waiter.join()
        self._marker.unlink(missing_ok=True)

    def _interrupt(self) -> None:
        # A second SIGINT would make Terraform exit without saving state.
        if not self.interrupted and self._waiter.is_alive():
            self.interrupted = True
            with suppress(OSError):
                self._marker = self._marker.rename(self._marker.with_suffix(".interrupted"))
            _signal_group(self._process.pid, signal.SIGINT)


def stop_orphans(session: Session) -> None:
    """Stop what a killed process left running in this session, and wait until it has ended."""
    for marker in session.directory.glob("*.running"):
        _signal_group(int(marker.stem), signal.SIGINT)
    for marker in (*session.directory.glob("*.running"), *session.directory.glob("*.interrupted")):
        with suppress(ProcessLookupError):
            while True:
                os.kill(int(marker.stem), 0)
                time.sleep(_POLL_SECONDS)


def _signal_group(leader: int, number: int) -> None:
    """The whole group, as Ctrl-C does, because the binary may be a version manager's script."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, number)
