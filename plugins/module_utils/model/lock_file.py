"""The entries of .terraform.lock.hcl."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from .hcl_syntax import Source
from .hcl_values import read_constant
from .versions import Constraint, Version

LOCK_FILE = ".terraform.lock.hcl"
# Which of them a source without a host means depends on the binary.
DEFAULT_REGISTRIES = ("registry.terraform.io", "registry.opentofu.org")


@dataclass(frozen=True)
class LockEntry:
    address: str
    version: str
    hashes: tuple[str, ...]
    start: int
    end: int

    def is_for(self, source: str) -> bool:
        """`source` is as in `required_providers`."""
        return any(self.address.lower() == full_address(source, registry) for registry in DEFAULT_REGISTRIES)

    def satisfies(self, constraint: str) -> bool:
        """Providers differ from `required_version`: `~> 3` stops short of 4, and a prerelease must be named exactly."""
        version, parsed = Version.parse(self.version), Constraint.parse(constraint)
        if not version.is_release and not any(sign in ("", "=") for sign, _bound in parsed.clauses):
            return False
        clauses = tuple((sign, replace(bound, precision=max(bound.precision, 2))) for sign, bound in parsed.clauses)
        return replace(parsed, clauses=clauses).allows(version)


def full_address(source: str, registry: str) -> str:
    parts = source.lower().split("/")
    return "/".join([*(registry, "hashicorp")[: max(3 - len(parts), 0)], *parts])


def read_entries(text: str, name: str = LOCK_FILE) -> list[LockEntry]:
    """`name` is for errors."""
    source, entries = Source(text, name), []
    for block in source.body().blocks("provider"):
        version, hashes = (read_constant(block.body.attributes.get(key)) for key in ("version", "hashes"))
        if len(block.labels) != 1 or not isinstance(version, str):
            raise source.error(block.start, "a provider entry needs one address and a version")
        entries.append(LockEntry(block.labels[0], version, tuple(hashes or ()), block.start, block.end))
    return entries


def without_entries(text: str, entries: Iterable[LockEntry]) -> str:
    """`entries` were read from `text`. All others keep their bytes."""
    for entry in sorted(entries, key=lambda entry: entry.start, reverse=True):
        before, after = text[: entry.start], text[entry.end :].lstrip("\r\n")
        if not after:
            # The blank line that led up to the last entry goes with it.
            before = before.rstrip("\r\n") + ("\r\n" if "\r\n" in text else "\n")
        text = before + after
    return text
