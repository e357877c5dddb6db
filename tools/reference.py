"""Write docs/reference/ from the plugins' own documentation. With --check, fail where it is stale instead."""

from __future__ import annotations

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from antsibull_docs_parser import dom
from antsibull_docs_parser.parser import Context, parse

COLLECTION = "plumbline.terraform"
REFERENCE = Path(__file__).resolve().parent.parent / "docs" / "reference"
KINDS = ("module", "role", "inventory", "lookup", "filter")


def markdown(text: str | list[str]) -> str:
    paragraphs = [text] if isinstance(text, str) else text
    parsed = parse([" ".join(paragraph.split()) for paragraph in paragraphs], Context())
    return " ".join("".join(map(inline, parts)) for parts in parsed).replace("|", r"\|")


def inline(part: Any) -> str:
    """The library's own Markdown escapes every full stop, which makes the pages hard to read as text."""
    if isinstance(part, dom.TextPart):
        return part.text
    if isinstance(part, (dom.OptionNamePart, dom.ReturnValuePart)):
        return f"`{part.name}{'' if part.value is None else f': {part.value}'}`"
    if isinstance(part, (dom.LinkPart, dom.URLPart)):
        return f"[{getattr(part, 'text', part.url)}]({part.url})"
    part = getattr(part, "plugin", part)
    return f"`{next(getattr(part, name) for name in ('text', 'value', 'name', 'fqcn') if hasattr(part, name))}`"


def rows(entries: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for name, entry in sorted(entries.items(), key=lambda item: (not item[1].get("required"), item[0])):
        kind = entry.get("type", "str") + (f" of {entry['elements']}" if entry.get("elements") else "")
        facts = ["Required."] if entry.get("required") else []
        for label, key in (("Default", "default"), ("Choices", "choices"), ("Aliases", "aliases")):
            if entry.get(key) not in (None, []):
                facts.append(f"{label}: `{json.dumps(entry[key])}`.")
        facts += [f"Returned: {markdown(entry['returned'])}."] if entry.get("returned") else []
        yield f"| `{prefix}{name}` | {kind} | {' '.join([markdown(entry.get('description', '')), *facts])} |"
        inner = entry.get("suboptions") or entry.get("options") or entry.get("contains") or {}
        yield from rows(inner, f"{prefix}{name}.")


def page(kind: str, name: str, doc: dict[str, Any], examples: str, returns: dict[str, Any]) -> str:
    description = doc.get("description", [])
    paragraphs = [description] if isinstance(description, str) else description
    parts = [f"# `{name}` {kind}", *map(markdown, [*paragraphs, *doc.get("notes", ())])]
    parts += [f"Needs: {markdown(', '.join(doc['requirements']))}."] if doc.get("requirements") else []
    for title, entries in (("Options", doc.get("options")), ("Returns", returns)):
        if entries:
            parts += [f"## {title}", "\n".join(["| Name | Type | Meaning |", "|---|---|---|", *rows(entries)])]
    parts += ["## Examples", f"```yaml\n{examples.strip()}\n```"] if examples else []
    return "\n\n".join(parts) + "\n"


def pages() -> dict[str, str]:
    command = [str(Path(sys.executable).with_name("ansible-doc")), "--metadata-dump", COLLECTION]
    dump = json.loads(subprocess.run(command, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE).stdout)
    written, index = {}, ["# Reference", "", "Generated from the plugins' own documentation by `make docs`.", ""]
    index += ["| Name | Kind | Job |", "|---|---|---|"]
    for kind in KINDS:
        for full_name, plugin in sorted(dump["all"][kind].items()):
            name = full_name.removeprefix(f"{COLLECTION}.")
            doc = plugin["entry_points"]["main"] if kind == "role" else plugin["doc"]
            written[f"{name}_{kind}.md"] = page(
                kind, name, doc, plugin.get("examples") or "", plugin.get("return") or {}
            )
            index.append(f"| [`{name}`]({name}_{kind}.md) | {kind} | {markdown(doc['short_description'])} |")
    return {**written, "README.md": "\n".join(index) + "\n"}


def main() -> int:
    wanted, present = pages(), {path.name: path.read_text("utf-8") for path in REFERENCE.glob("*.md")}
    stale = sorted(name for name in {*wanted, *present} if wanted.get(name) != present.get(name))
    if "--check" in sys.argv:
        print(*(f"docs/reference/{name} is stale: run `make docs`" for name in stale), sep="\n", end="\n" * bool(stale))
        return int(bool(stale))
    for name in stale:
        if name in wanted:
            (REFERENCE / name).write_text(wanted[name], "utf-8")
        else:
            (REFERENCE / name).unlink()
    return 0


if __name__ == "__main__":
    sys.exit(main())
