"""Decide which backend a task uses, without disturbing other tasks in the same project."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from ..cli.failures import CommandError
from ..cli.runner import Place, TerraformRunner
from ..errors import InputError, RefusedError
from ..model.backend import Backend
from ..stores.file import FileStore
from ..system.files import levels_climbed, link_surroundings
from ..system.locks import locked
from ..system.session import Session
from .backend_memory import BackendMemory, Entry, Record
from .backend_settings import backend_settings
from .configuration import BackendBlock, Configuration
from .options import ProjectOptions
from .variables import Variables

_READ_BY_TERRAFORM = re.compile(
    r"^\.terraform(\.lock\.hcl)?$|\.tfstate|\.(tf|tofu|tfvars|tftest\.hcl)(\.json)?$|^tests$"
)


@dataclass(frozen=True)
class Choice:
    record: Record | None = None
    settings: tuple[str, ...] = ()
    # Set where the state has yet to be copied from the backend that the project used before.
    migrating: bool = False

    @property
    def backend(self) -> Backend:
        return self.record.backend if self.record else Backend()


class BackendChooser:
    """Backends are initialised at a desk: a stand-in for the project that holds only its backend block.

    That takes milliseconds, needs no module or provider, and writes nothing that another task reads.
    """

    def __init__(
        self,
        session: Session,
        options: ProjectOptions,
        configuration: Configuration,
        runner: Callable[[], TerraformRunner],
        variables: Callable[[], Variables],
    ) -> None:
        self._session = session
        self._options = options
        self._configuration = configuration
        self._runner = runner
        self._variables = variables
        self.previous = Record.read(options.data_directory)
        self._reconfigure = options.init_reconfigure and (options.overwrite_init or self.previous is None)
        self._change_is_meant = self._reconfigure or options.migrate_state

    def choose(self) -> Choice:
        block = self._configuration.backend
        choice = self._with_block(block) if block else self._without_block()
        self._session.redactor.add(choice.backend.credentials())
        return choice

    def desk(self, record: Record | None, settings: tuple[str, ...] = ()) -> Place:
        files = self._configuration.backend_files()
        project = self._options.directory
        levels = levels_climbed(" ".join([*files.values(), *settings, str(record and record.document)]))
        directory = link_surroundings(project, self._session.new_directory("desk"), levels)
        with_variables = self._configuration.backend_uses_variables
        for name in os.listdir(project):
            # Settings may name files in the project. State must stay out of reach, or `init` would offer to move it.
            if not _READ_BY_TERRAFORM.search(name) or (with_variables and ".tfvars" in name):
                os.symlink(project / name, directory / name)
        for name, text in files.items():
            (directory / name).write_text(text, "utf-8")
        data_directory = self._session.new_directory("data")
        if record:
            record.write(data_directory)
        return Place(directory, data_directory, environment=self.environment(record))

    def environment(self, record: Record | None) -> dict[str, str]:
        """What every command needs in order to reach the state."""
        block = self._configuration.backend
        environment = self._variables().environment if self._configuration.backend_uses_variables else {}
        if block and block.type in ("cloud", "remote"):
            # HCP Terraform has no default workspace, and a task's own data directory has none selected.
            only = (
                (record.backend.config.get("workspaces") or {}).get("name")
                if record and block.type == "cloud"
                else None
            )
            if (name := only or self._options.workspace_name(follow_selection=True)) != "default":
                environment["TF_WORKSPACE"] = name
        return environment

    def init_arguments(self, settings: tuple[str, ...]) -> list[str]:
        files = [self._session.new_file("backend.hcl", text) for text in settings]
        early = self._variables().arguments if self._configuration.backend_uses_variables else []
        return ["-input=false", "-no-color", *(f"-backend-config={path}" for path in files), *early]

    def previous_choice(self) -> Choice:
        """The backend that the project was last initialised for, with its credentials where they are known."""
        memory = BackendMemory(self._options)
        opened = memory.open(self._last_entry(memory.entries()))
        return Choice(opened[1] if opened else self.previous)

    def settle(self, choice: Choice, replaces: Backend | None = None) -> None:
        """Make `choice` the backend that later tasks and the command line find."""
        memory, block = BackendMemory(self._options), self._configuration.backend
        if replaces:
            memory.forget(replaces)
        if block and choice.record:
            memory.remember(
                self._key(memory, block, choice.settings), block.fingerprint, [*choice.settings], choice.record
            )
            memory.publish(choice.record)
        else:
            memory.forget()

    def changed(self) -> RefusedError:
        block = self._configuration.backend
        now = f"{block.file} now declares other settings" if block else "its files now declare no backend"
        return RefusedError(
            f"The backend configuration changed: {self._options.directory} was initialised for "
            f"{self.previous.backend if self.previous else 'local state'}, but {now}. Set migrate_state: true to copy "
            "the state across, or init_reconfigure: true to use whatever state the new backend holds."
        )

    def _without_block(self) -> Choice:
        if self._options.backend_config or self._options.backend_config_files:
            raise InputError(
                f"The task gives backend settings, but {self._options.directory} has no backend block, so the state "
                'would be kept in a local file. Add one, such as terraform { backend "s3" {} }.'
            )
        if self.previous and not self._change_is_meant:
            raise self.changed()
        if self.previous and not self._options.migrate_state and not self._session.settings.check_mode:
            self.settle(Choice())
        return Choice(migrating=bool(self.previous) and self._options.migrate_state)

    def _with_block(self, block: BackendBlock) -> Choice:
        memory = BackendMemory(self._options)
        settings = tuple(backend_settings(self._session, self._options, self._configuration))
        if self._options.migrate_state:
            # One environment's state would be copied into another's place.
            advice = "migrate_state cannot tell which to copy from. Migrate each in a checkout of its own"
            self._refuse_if_several(memory.entries(), advice)
        selects_itself = settings or self._configuration.backend_uses_variables
        if not selects_itself and self.previous and not self._change_is_meant:
            entries = memory.entries()
            self._refuse_if_changed(block, entries)
            advice = "this task names none. Give backend_config or backend_config_files"
            self._refuse_if_several(entries, advice)
            opened = memory.open(self._last_entry(entries))
            if not opened:
                return Choice(self.previous)
            settings = tuple(opened[0])
        key = self._key(memory, block, settings)
        with locked(self._session, self._lock_file(key), "another task to initialise the backend"):
            opened = None if self._configuration.backend_uses_variables else memory.open(memory.entry(key))
            if opened and not self._options.migrate_state:
                with suppress(OSError):
                    memory.publish(opened[1])
                return Choice(opened[1], settings)
            return self._initialise(block, settings, memory)

    def _initialise(self, block: BackendBlock, settings: tuple[str, ...], memory: BackendMemory) -> Choice:
        self.previous = Record.read(self._options.data_directory)
        if not self._change_is_meant:
            self._refuse_if_changed(block, memory.entries())
        choice = Choice(self._init_at_desk(settings), settings)
        before = self.previous.backend if self.previous else Backend()
        moves = str(before) != str(choice.backend) and (self.previous is not None or self._has_local_state(choice))
        if moves and self._options.migrate_state:
            return Choice(choice.record, settings, migrating=True)
        if moves and self.previous is None and not self._reconfigure:
            raise self.changed()
        # A preview must not use up the one chance to notice that the backend changed.
        if not (self._session.settings.check_mode and self._reconfigure and moves):
            with suppress(OSError):
                self.settle(choice)
        return choice

    def _init_at_desk(self, settings: tuple[str, ...]) -> Record | None:
        """After the backend, `init` goes on to install the providers that the state names. It is given none to find."""
        desk, nowhere = self.desk(None, settings), self._session.new_directory("no-providers")
        try:
            self._runner().run(desk, "init", f"-plugin-dir={nowhere}", *self.init_arguments(settings))
        except CommandError as error:
            if "provider" not in error.stderr.lower() or not Record.read(desk.data_directory or desk.directory):
                raise
        return Record.read(desk.data_directory or desk.directory)

    def _refuse_if_changed(self, block: BackendBlock, entries: list[Entry]) -> None:
        if self.previous is None:
            return
        if self.previous.backend.type != block.type:
            raise self.changed()
        if any(entry.block == block.fingerprint for entry in entries):
            return
        # The block is new to us, or the command line initialised the project, so only the binary can compare.
        if self._binary_wants_init(self.previous):
            raise self.changed()

    def _binary_wants_init(self, record: Record) -> bool:
        try:
            self._runner().run(self.desk(record), "workspace", "list")
        except CommandError as error:
            return error.asks_for_init
        return False

    def _refuse_if_several(self, entries: list[Entry], advice: str) -> None:
        used = sorted({str(entry.backend) for entry in entries})
        if len(used) > 1:
            raise RefusedError(
                f"Tasks have used several backends in {self._options.directory}, and {advice}. "
                f"They are: {'; '.join(used)}."
            )

    def _last_entry(self, entries: list[Entry]) -> Entry | None:
        last = self.previous.document["backend"] if self.previous else None
        return next((entry for entry in entries if entry.public == last), None)

    def _has_local_state(self, choice: Choice) -> bool:
        """Whether the project has state from before it declared a backend, which that backend would not see."""
        project, config = self._options.directory, choice.backend.config
        paths = [project / "terraform.tfstate", *project.glob("terraform.tfstate.d/*/terraform.tfstate")]
        if choice.backend.type == "local":
            moved = self._options.path(config.get("path") or "terraform.tfstate") != paths[0]
            paths = [*paths[: int(moved)], *(paths[1:] if config.get("workspace_dir") else ())]
        return any(FileStore(self._session, path).read().has_resources for path in paths)

    def _key(self, memory: BackendMemory, block: BackendBlock, settings: tuple[str, ...]) -> str:
        variables = self._variables().given if self._configuration.backend_uses_variables else None
        return memory.key(block.fingerprint, settings, str(self._runner()), variables)

    def _lock_file(self, key: str) -> Path:
        """A project that cannot be written to can still be read from, only with nothing remembered."""
        with suppress(OSError):
            if os.access(directory := self._options.private_directory(), os.W_OK):
                return directory / f"backend-{key}.lock"
        return self._session.directory / f"backend-{key}.lock"
