"""A plan file: what it was made from, and whether that is still what the task names."""

from __future__ import annotations

import json
import zipfile
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Any

from ..errors import InputError, RefusedError, listed
from ..model.backend import Backend
from ..model.states.state import State
from ..model.wire import protobuf_fields, unpack
from ..system.files import write_atomically
from .configuration import Configuration
from .workspace import Workspace

# Field numbers in Terraform's planfile.proto, which OpenTofu shares.
_PLAN_BACKEND, _BACKEND_TYPE, _BACKEND_CONFIG, _BACKEND_WORKSPACE, _VALUE_MSGPACK = 13, 1, 2, 3, 1


class SavedPlan:
    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def is_readable(self) -> bool:
        """OpenTofu can encrypt a plan, and then only it can look inside."""
        return zipfile.is_zipfile(self.path)

    def state(self, *, refreshed: bool) -> State:
        """The state that the plan started from: as it was stored, or as the refresh found it."""
        return State.parse(self._member("tfstate" if refreshed else "tfstate-prev"), "The state in the plan")

    def keep_as(self, destination: Path, workspace: Workspace) -> None:
        if self.is_readable:
            # A plan has neither -state nor the backend settings from the environment. Terraform ignores this comment.
            with zipfile.ZipFile(self.path, "a") as archive:
                archive.comment = json.dumps(_note(workspace)).encode()
        write_atomically(destination, self.path.read_bytes())

    def refuse_unless_made_for(self, workspace: Workspace, name: Path) -> None:
        """Terraform would apply it to the backend and configuration inside it, whatever the project says now."""
        try:
            backend, workspace_name = self._target()
            changed = self._changed_files(workspace)
            with zipfile.ZipFile(self.path) as archive:
                note = {**_note(workspace), **json.loads(archive.comment or b"{}")}
        except (zipfile.BadZipFile, LookupError, ValueError):
            raise InputError(
                f"plan_file {name} is not a plan, or is encrypted and so cannot be checked against this project. "
                "Make a new one with state: planned, or approve by digest with the option approved."
            ) from None
        problem = None
        if workspace_name != workspace.name:
            problem = f"for the workspace {workspace_name}, not {workspace.name}"
        elif str(backend) != str(workspace.choice.backend):
            problem = f"for the backend {backend}, not {workspace.backend}"
        elif note["backend"] != str(workspace.backend):
            problem = f"for the backend {note['backend']}, not {workspace.backend}"
        elif note["state_file"] != workspace.identity[-1]:
            problem = "for another state_file"
        elif changed:
            problem = f"from another configuration: {listed(changed, 10)} changed since"
        if problem:
            raise RefusedError(f"plan_file {name} was made {problem}. Nothing was applied. Make a new plan.")

    def _target(self) -> tuple[Backend, str]:
        fields = protobuf_fields(protobuf_fields(self._member("tfplan"))[_PLAN_BACKEND])
        config = unpack(BytesIO(protobuf_fields(fields[_BACKEND_CONFIG])[_VALUE_MSGPACK]))
        return Backend(fields[_BACKEND_TYPE].decode(), config or {}), fields[_BACKEND_WORKSPACE].decode()

    def _changed_files(self, workspace: Workspace) -> list[str]:
        changed = set()
        with zipfile.ZipFile(self.path) as archive:
            for module in json.loads(archive.read("tfconfig/modules.json")):
                prefix, directory = f"tfconfig/m-{module['Key']}/", workspace.directory / module["Dir"]
                then = {
                    name[len(prefix) :]: archive.read(name) for name in archive.namelist() if name.startswith(prefix)
                }
                names = (
                    Configuration(directory, lambda: workspace.runner.is_opentofu).file_names
                    if directory.is_dir()
                    else []
                )
                now = {name: (directory / name).read_bytes() for name in names}
                changed |= {str(Path(module["Dir"], name)) for name in {*then, *now} if then.get(name) != now.get(name)}
        return sorted(changed)

    def _member(self, name: str) -> bytes:
        with zipfile.ZipFile(self.path) as archive:
            return archive.read(name)


def _note(workspace: Workspace) -> dict[str, Any]:
    return {"format": 1, "state_file": workspace.identity[-1], "backend": str(workspace.backend)}
