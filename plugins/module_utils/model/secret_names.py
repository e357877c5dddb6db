"""Know a secret by its name. Providers declare theirs, but only recent binaries record that in the state."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

_SECRET = re.compile(
    r"""(^|[_-])(
        passw(or)?ds?(_data|_hash)?|smtp_password_v4|pwd|passphrase|secret|credentials?|psk|(?<!client_)(?<!creation_)token
      | secret_(string|binary|data|value)|private_?key(_pem|_pem_pkcs8|_openssh|_data)?|key_material(_base64)?
      | (access|account|admin|api|auth|authentication|authorization|client|instrumentation|license|master|primary
          |secondary|secret|service|(pre_?)?shared|subscription|workspace)_key
      | connection_strings?(_alias)?|kube_?(admin_)?config(_raw)?|custom_data|plaintext|sensitive_\w+|sas(_ur[il])?
    )$""",
    re.VERBOSE | re.IGNORECASE,
)
# Secrets under names that tell nothing, by a pattern for the resource's type.
_BY_TYPE = {
    "random_password": ("result", "bcrypt_hash"),
    "random_bytes": ("base64", "hex"),
    "local_sensitive_file": ("content", "content_base64"),
    "aws_(ssm_parameter|api_gateway_api_key)": ("value",),
    "aws_ssm_parameters_by_path": ("values",),
    "aws_appsync_api_key": ("key",),
    "aws_vpn_connection": ("customer_gateway_configuration",),
    "azurerm_key_vault_secret|azuread_.*_password": ("value",),
    "google_storage_hmac_key": ("secret",),
    "kubernetes_secret(_v1)?(_data)?": ("data", "binary_data"),
    "vault_.*secret.*": ("data", "data_json"),
}


def secret_paths(resource_type: str, attributes: Mapping[str, Any]) -> Iterator[list[Any]]:
    if own := _names_for(resource_type):
        yield from ([key] for key, value in attributes.items() if value and _flat_root(key) in own)
    pending: list[tuple[list[Any], Any]] = [([], attributes)]
    while pending:
        path, container = pending.pop()
        for key, value in container.items() if isinstance(container, Mapping) else enumerate(container):
            if not value:
                continue
            if isinstance(key, str) and _is_secret(key) and _is_text(value):
                yield [*path, key]
            elif isinstance(value, (dict, list)):
                pending.append(([*path, key], value))


def _is_text(value: Any) -> bool:
    """A switch or a block may have such a name too, and is no secret itself."""
    if isinstance(value, list):
        return isinstance(value[0], str)
    return isinstance(value, str) and value not in ("true", "false")


@lru_cache(maxsize=4096)
def _is_secret(key: str) -> bool:
    # Old states flatten nested values into keys such as `login.0.password`.
    return bool(_SECRET.search(key.rstrip("0123456789").rstrip(".").rpartition(".")[2]))


def _flat_root(key: str) -> str:
    return "" if key.endswith((".%", ".#")) else key.partition(".")[0]


@lru_cache(maxsize=4096)
def _names_for(resource_type: str) -> tuple[str, ...]:
    return next((names for pattern, names in _BY_TYPE.items() if re.fullmatch(pattern, resource_type)), ())
