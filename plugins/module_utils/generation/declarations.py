"""What a project's files already say about providers, versions and the backend."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..model.hcl_syntax import Attribute, Body
from ..model.hcl_values import constant_from, read_constant
from ..project.configuration import Configuration, is_override, objects, parse

Requirements = Mapping[str, Mapping[str, str]]
VERSION = "required_version"
BACKEND = "the backend"
REQUIREMENTS = "a required_providers block"
_WORDS = ("provider", "required_version", "backend", "cloud")


def pin_of(name: str) -> str:
    return f"the pin of {name}"


def provider_block(name: str, alias: Any) -> str:
    return f"the provider {name}.{alias}" if alias else f"the provider {name}"


@dataclass
class Declarations:
    # For each thing declared, in words for messages, the files that declare it.
    files: dict[str, list[str]] = field(default_factory=dict)
    requirements: dict[str, Mapping[str, str]] = field(default_factory=dict)

    @classmethod
    def of(cls, configuration: Configuration, but: Collection[str]) -> Declarations:
        found = cls()
        for source in configuration.sources:
            if source.name not in but and any(word in source.text for word in _WORDS):
                document = parse(source)
                for what in found._in_native(document) if isinstance(document, Body) else found._in_json(document):
                    found.files.setdefault(what, []).append(source.name)
        return found

    def in_force(self, file: str, own: Requirements) -> Requirements:
        """Those of a file's own requirements that no override file replaces."""
        order = (is_override(file), file)
        return {
            name: pin
            for name, pin in own.items()
            if not any(is_override(other) and (True, other) > order for other in self.files.get(pin_of(name), ()))
        }

    def _in_native(self, document: Body) -> Iterator[str]:
        for settings in document.blocks("terraform"):
            yield from [VERSION] if VERSION in settings.body.attributes else ()
            yield from [BACKEND] if settings.body.blocks("backend", "cloud") else ()
            for block in settings.body.blocks("required_providers"):
                pins = {name: _requirement(item) for name, item in block.body.attributes.items()}
                self.requirements.update(pins)
                yield from (REQUIREMENTS, *map(pin_of, pins))
        for block in document.blocks("provider"):
            name, attributes = "".join(block.labels), block.body.attributes
            yield provider_block(name, read_constant(attributes.get("alias")))
            yield from [pin_of(name)] if "version" in attributes else ()

    def _in_json(self, document: Mapping[str, Any]) -> Iterator[str]:
        for settings in objects(document.get("terraform")):
            yield from [VERSION] if VERSION in settings else ()
            yield from [BACKEND] if "backend" in settings or "cloud" in settings else ()
            yield from [REQUIREMENTS] if "required_providers" in settings else ()
        pins = requirements_in(document)
        self.requirements.update(pins)
        yield from map(pin_of, pins)
        for group in objects(document.get("provider")):
            for name, bodies in group.items():
                for body in objects(bodies):
                    yield provider_block(name, body.get("alias"))
                    yield from [pin_of(name)] if "version" in body else ()


def requirements_in(config: Mapping[str, Any]) -> dict[str, dict[str, str]]:
    """The source and version of each provider, from data in the shape of the JSON syntax."""
    blocks = (
        item for settings in objects(config.get("terraform")) for item in objects(settings.get("required_providers"))
    )
    return {name: _source_and_version(value) for block in blocks for name, value in block.items() if name != "//"}


def _requirement(attribute: Attribute) -> dict[str, str]:
    """Not read as one constant, because configuration_aliases holds references."""
    tokens = attribute.tokens()
    pairs = zip(tokens, tokens[1:], tokens[2:])
    settings = {key.text.strip('"'): constant_from([value]) for key, sign, value in pairs if sign.text in ("=", ":")}
    return _source_and_version(settings or read_constant(attribute))


def _source_and_version(value: Any) -> dict[str, str]:
    settings = value if isinstance(value, dict) else {"version": value}
    return {key: settings[key] for key in ("source", "version") if isinstance(settings.get(key), str)}
