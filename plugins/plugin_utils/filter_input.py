"""The input of a filter that takes text."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleFilterError


def text_of(value: Any, filter_name: str) -> str:
    """Numbers and vaulted text count as text. An undefined variable raises Ansible's own error."""
    if value is None or isinstance(value, (bool, Mapping, list, tuple)):
        raise AnsibleFilterError(f"{filter_name} takes text, not null, a boolean, a list or a dictionary.")
    return str(value)
