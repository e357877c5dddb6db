"""The changes to a state that the manual upgrade leaves to an `apply` or to `state replace-provider`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ..state import CURRENT_FORMAT, PROVIDER_ADDRESS, State, provider_source
from ..versions import Version


def with_counts_marked(state: State) -> State:
    """0.11 stores `count = 1` like no count. A plan of 0.12 adds the index, but cannot use it without this mark."""

    def marked(resource: dict[str, Any]) -> dict[str, Any]:
        has_count = any("index_key" in instance for instance in resource["instances"])
        return {**resource, "each": "list"} if has_count else resource

    resources = [marked(resource) for resource in state.resources]
    return state if resources == state.resources else state.with_resources(resources)


def with_provider_addresses(state: State, addresses: Mapping[str, str]) -> State:
    """`addresses` are by the bare name that 0.12 knew a provider by."""

    def full(match: re.Match[str]) -> str:
        _host, namespace, name = provider_source(match[0]).split("/")
        if namespace != "-":
            return match[0]
        default = "terraform.io/builtin/terraform" if name == "terraform" else f"registry.terraform.io/hashicorp/{name}"
        return f'provider["{addresses.get(name, default)}"]'

    return state.with_resources(
        [{**item, "provider": PROVIDER_ADDRESS.sub(full, item["provider"])} for item in state.resources]
    )


def blank_successor(state: State, writer: Version) -> State:
    """For a state with nothing in it, which has no plan to come from."""
    fields = {"version": CURRENT_FORMAT, "terraform_version": str(writer), "serial": state.serial}
    return State(b"", {}).with_fields(**fields, lineage=state.lineage, outputs={}, resources=[])
