"""Install a checkout's providers in the versions that were asked for."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any

from ...cli.failures import CommandError
from ...errors import InputError, RefusedError
from ...model.hcl_syntax import Body
from ...model.hcl_values import constant_from, quote
from ...model.lock_file import DEFAULT_REGISTRIES, LOCK_FILE, full_address, read_entries
from ...model.versions import Version
from ...system.files import read_text, write_atomically
from ..configuration import Configuration, objects
from ..installation import installation_lock
from ..workspace import Workspace

OLD_PINS_FILE = "plumbline-providers.tf"


def exact_versions(given: Mapping[str, Any]) -> dict[str, str]:
    for name, version in given.items():
        if str(version).count(".") < 2 or not str(version).lstrip("v")[:1].isdigit():
            raise InputError(f"providers gives {version!r} for {name}. Give one exact version, such as 4.55.0.")
    return {name: str(Version.parse(str(version))) for name, version in given.items()}


def install(workspace: Workspace, versions: Mapping[str, str], lock_text: str) -> None:
    """The versions are put where Terraform itself checks them against every constraint in the project."""
    lock, old_pins = workspace.directory / LOCK_FILE, workspace.directory / OLD_PINS_FILE
    has_lock_file = workspace.runner.version.at_least(0, 14)
    text = _locking(workspace, versions, lock_text) if has_lock_file else _pinning(versions)
    installation = workspace.installation
    with installation_lock(workspace.session, workspace.options):
        for path in (lock, old_pins):
            path.unlink(missing_ok=True)
        if text:
            write_atomically(lock if has_lock_file else old_pins, text.encode())
        try:
            installation.init("-backend=false")
        except CommandError as error:
            if versions:
                error.message = (
                    f"The project cannot be initialised with the providers {json.dumps(versions)}. Each must be "
                    f"available, and be one that the project allows. {error.stderr or error.message}"
                )
            raise
    installed = installed_versions(workspace)
    for name in versions if has_lock_file else ():
        if _address(workspace, name) not in installed:
            raise InputError(f"The project uses no provider {name}. It uses: {', '.join(installed) or 'none'}.")


def installed_versions(workspace: Workspace) -> dict[str, str]:
    path = workspace.directory / LOCK_FILE
    entries = read_entries(read_text(path, "The lock file")) if path.exists() else []
    return {entry.address: entry.version for entry in entries}


def _locking(workspace: Workspace, versions: Mapping[str, str], lock_text: str) -> str:
    locked = {entry.address: entry.version for entry in read_entries(lock_text)}
    for name, version in versions.items():
        address = _address(workspace, name)
        if address not in locked:
            lock_text += f"\nprovider {quote(address)} {{\n  version = {quote(version)}\n}}\n"
        elif locked[address] != version:
            raise RefusedError(
                f"providers gives {version} for {name}, but the project's lock file pins {locked[address]}."
            )
    return lock_text


def _pinning(versions: Mapping[str, str]) -> str:
    """Before lock files, a configuration of the provider that nothing uses is the one way to add a constraint."""
    return "".join(
        f'provider {quote(name.rpartition("/")[2])} {{\n  alias   = "plumbline"\n  version = "= {version}"\n}}\n'
        for name, version in versions.items()
    )


def _address(workspace: Workspace, name: str) -> str:
    source = dict(_sources(workspace.configuration)).get(name) or name
    return full_address(source, DEFAULT_REGISTRIES[workspace.runner.is_opentofu])


def _sources(configuration: Configuration) -> Iterator[tuple[str, Any]]:
    for _source, document in configuration.documents("required_providers"):
        if isinstance(document, Body):
            for block in (
                inner for outer in document.blocks("terraform") for inner in outer.body.blocks("required_providers")
            ):
                for name, attribute in block.body.attributes.items():
                    tokens = attribute.tokens()
                    after_key = (value for key, value in zip(tokens, tokens[2:]) if key.text.strip('"') == "source")
                    yield from ((name, constant_from([token])) for token in after_key)
            continue
        for settings in objects(document.get("terraform")):
            for group in objects(settings.get("required_providers")):
                yield from ((name, entry.get("source")) for name, value in group.items() for entry in objects(value))
