"""States for providers that cannot be run here, in the form in which Terraform stores any resource."""

import json


def instance(key=None, sensitive=(), **attributes):
    """`sensitive` lists paths, such as ("tags", "Pin")."""
    paths = [
        [{"type": "get_attr", "value": first}, *({"type": "index", "value": _typed(step)} for step in rest)]
        for first, *rest in sensitive
    ]
    index = {} if key is None else {"index_key": key}
    return {**index, "schema_version": 0, "attributes": attributes, "sensitive_attributes": paths}


def _typed(key):
    return {"value": key, "type": "string" if isinstance(key, str) else "number"}


def resource(kind, name, *instances, module=None, provider=None, mode="managed"):
    provider = provider or f"registry.terraform.io/hashicorp/{kind.partition('_')[0]}"
    return {
        **({"module": module} if module else {}),
        "mode": mode,
        "type": kind,
        "name": name,
        "provider": f'provider["{provider}"]',
        "instances": list(instances),
    }


def state(*resources, serial=3, **outputs):
    document = {
        "version": 4,
        "terraform_version": "1.5.7",
        "serial": serial,
        "lineage": "5f0c2a54-0d0e-4a4e-9c57-2f1d0c5b7a11",
        "outputs": {name: {"value": value, "type": _type_of(value)} for name, value in outputs.items()},
        "resources": list(resources),
    }
    return json.dumps(document, indent=2)


def _type_of(value):
    if isinstance(value, dict):
        return ["object", {name: _type_of(item) for name, item in value.items()}]
    if isinstance(value, list):
        return ["tuple", [_type_of(item) for item in value]]
    return {str: "string", bool: "bool"}.get(type(value), "number")
