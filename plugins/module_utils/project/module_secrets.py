"""Find the values that only a child module declares sensitive."""

from __future__ import annotations

import json

from .configuration import Configuration
from .workspace import Workspace


def learn_module_secrets(workspace: Workspace) -> None:
    manifest = workspace.options.data_directory / "modules" / "modules.json"
    if not manifest.exists():
        return
    directories = {
        item["Key"]: workspace.directory / item["Dir"] for item in json.loads(manifest.read_bytes())["Modules"]
    }
    redactor = workspace.session.redactor

    def secret_variables(key: str) -> set[str]:
        """Those that a module declares sensitive, or passes on as they are to a module that does."""
        if key not in directories or not directories[key].is_dir():
            return set()
        module = Configuration(directories[key], lambda: workspace.runner.is_opentofu)
        names = {name for name, variable in module.variables.items() if variable.sensitive}
        for call in module.module_calls():
            for argument in secret_variables(f"{key}.{call.name}".lstrip(".")):
                redactor.add(call.constants.get(argument))
                if call.expressions.get(argument, "").startswith("var."):
                    names.add(call.expressions[argument].removeprefix("var."))
        redactor.add([variable.default for name, variable in module.variables.items() if name in names])
        return names

    workspace.variables.treat_as_secret(secret_variables(""))
