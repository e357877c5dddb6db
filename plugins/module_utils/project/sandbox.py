"""A stand-in for a project, on a private copy of a state. Nothing done there can reach the real state."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace

from ..cli.runner import Place
from ..model.backend import Backend
from ..model.lock_file import LOCK_FILE
from ..model.states.state import State
from ..stores.file import FileStore
from ..system.files import VERBATIM, levels_climbed, link_surroundings, write_atomically
from .backends.workspace_list import LocalWorkspaces
from .installation import private_data_directory
from .workspace import Workspace


@dataclass(frozen=True)
class Sandbox:
    """The project's files are links, less its backend block. `abspath()` and `path.cwd` give other paths here."""

    place: Place
    store: FileStore

    @classmethod
    def of(cls, workspace: Workspace, state: State) -> Sandbox:
        """Modules and providers are the project's own, so run commands here through `Workspace.with_installation`."""
        session, project = workspace.session, workspace.directory
        directory = link_surroundings(project, session.new_directory("sandbox"), _levels_needed(workspace))
        edited = workspace.state_blocks.files_without_these()
        for name in {*os.listdir(project), ".terraform", LOCK_FILE}:
            if name in edited:
                (directory / name).write_text(edited[name], "utf-8", VERBATIM)
            elif not name.startswith(("terraform.tfstate", ".terraform.tfstate", "errored.")):
                os.symlink(project / name, directory / name)
        options = replace(workspace.options, project_path=str(directory))
        path = LocalWorkspaces(options, Backend()).state_path(workspace.name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if state.exists:
            write_atomically(path, state.raw)
        data_directory = private_data_directory(workspace.runner, workspace.options)
        environment = {**workspace.place.environment, "TF_ENCRYPTION": ""}
        return cls(Place(directory, data_directory, workspace.name, environment), FileStore(session, path))


def _levels_needed(workspace: Workspace) -> int:
    """Child modules and variables may climb too, so where anything might, every level is linked."""
    text = " ".join([*(source.text for source in workspace.configuration.sources), str(workspace.variables.given)])
    return len(workspace.directory.resolve().parents) if levels_climbed(text) or "module" in text else 0
