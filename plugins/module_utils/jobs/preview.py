"""Plan without changing anything, not even by creating the workspace."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ..errors import InputError, PlumblineError, RefusedError, adding_details
from ..model.states.state import State
from ..project.backends.workspace_list import LocalWorkspaces
from ..project.options import ProjectOptions, pick
from ..project.planning import PlanOptions, Proposal
from ..project.sandbox import Sandbox
from ..project.workspace import Workspace
from ..system.session import Session
from .guards import refuse_unsound_state


def terraform_plan(session: Session, params: Mapping[str, Any]) -> dict[str, Any]:
    workspace, options = Workspace(session, pick(ProjectOptions, params)), pick(PlanOptions, params)
    if reason := reason_to_defer(workspace):
        return deferred(workspace, reason)
    workspace.require_plannable()
    destination = plan_destination(workspace, params.get("plan_file"))
    with workspace.turn(), reporting_failure(workspace):
        refuse_unsound_state(workspace)
        if options.refresh_only and not workspace.read_state().exists:
            raise InputError(f"{workspace.store.description} was never written, so there is nothing to compare with.")
        proposal = preview(workspace, options, save=True, destination=destination)
        proposal.examine(text=True, values=True, digest=True)
        plan = proposal.plan
        result = describe(proposal, params.get("no_color"))
        result["plan"] = {**proposal.as_result(with_values=True), "text": proposal.text}
        changed = not plan.is_empty or (options.refresh_only and bool(plan.drift))
        return {**result, "changed": changed, "outputs": current_outputs(proposal)}


def preview(
    workspace: Workspace, options: PlanOptions, *, save: bool, destination: Path | None = None, label: str = ""
) -> Proposal:
    workspaces, is_new = workspace.workspaces, workspace.name not in workspace.workspaces
    place = None
    if is_new and not isinstance(workspaces, LocalWorkspaces):
        if destination:
            raise RefusedError(
                f"The workspace {workspace.name} does not exist, and a plan_file can be made only by creating it, which "
                "a preview never does. Create it with terraform_workspace, or use state: planned."
            )
        place = Sandbox.of(workspace, State()).place
    try:
        # A plan file holds the stored outputs, which saves asking a remote backend for them.
        save = save or destination is not None or workspace.state_path is None
        proposal = Proposal.make(workspace, options, save=save, place=place, label=label)
    finally:
        if is_new and isinstance(workspaces, LocalWorkspaces):
            workspaces.discard_if_unused(workspace.name)
    if destination and proposal.saved:
        proposal.saved.keep_as(destination, workspace)
    return proposal


def reason_to_defer(workspace: Workspace) -> str | None:
    """In check mode, a preview of files that an earlier task would have rewritten would describe the wrong plan."""
    if not workspace.session.settings.check_mode:
        return None
    from ..project.pending import pending_files

    files = pending_files(workspace.session, workspace.options)
    return f"an earlier task would change {', '.join(files)}" if files else None


def deferred(workspace: Workspace, reason: str) -> dict[str, Any]:
    message = f"No plan can be previewed for {workspace.directory} yet: {reason}."
    workspace.session.warn(message)
    return {"changed": True, "deferred": True, "workspace": workspace.name, "outputs": {}, "msg": message}


def plan_destination(workspace: Workspace, plan_file: str | None) -> Path | None:
    if plan_file is None:
        return None
    path = workspace.options.path(plan_file)
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"plan_file {path} cannot be written: it must be a file in a directory that exists.")
    return path


def current_outputs(proposal: Proposal) -> dict[str, Any]:
    workspace = proposal.workspace
    state = proposal.stored_state()
    if state is None:
        return workspace.store.read().outputs if workspace.exists() else {}
    return state.outputs


def describe(proposal: Proposal, no_color: bool | None) -> dict[str, Any]:
    """The part of a result that tells of a plan."""
    settings, plan = proposal.workspace.session.settings, proposal.plan
    result = {
        **proposal.workspace.as_result(),
        "plan": proposal.as_result(),
        "diagnostics": [diagnostic.as_result() for diagnostic in proposal.log.diagnostics],
        "command": shlex.join(proposal.command),
        "stdout": (proposal.coloured_text if no_color is False else proposal.text) or proposal.log.text,
        "stderr": "",
        "msg": plan.headline(),
    }
    if settings.diff and proposal.coloured_text and (not plan.is_empty or plan.drift):
        result["diff"] = {"prepared": text_to_show(proposal, no_color)}
    return result


def text_to_show(proposal: Proposal, no_color: bool | None) -> str:
    coloured = proposal.workspace.session.settings.colour and not no_color
    return (proposal.coloured_text or "") if coloured else proposal.text


@contextmanager
def reporting_failure(workspace: Workspace) -> Iterator[None]:
    """Providers quote values in their errors, so before one is shown, learn what child modules and the state keep secret."""
    try:
        with adding_details(**workspace.as_result()):
            yield
    except PlumblineError as error:
        if error.details.get("diagnostics"):
            from ..project.module_secrets import learn_module_secrets

            with suppress(PlumblineError):
                learn_module_secrets(workspace)
            with suppress(PlumblineError), workspace.session.finishing():
                workspace.workspaces.forget_listing()
                workspace.session.redactor.add(list(workspace.read_state().sensitive_values()))
        raise
