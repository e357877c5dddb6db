"""The examples in the guides, so that tests can run them."""

import yaml
from markdown_it import MarkdownIt

from .programs import ROOT


def code_blocks(name, language):
    tokens = MarkdownIt().parse((ROOT / "docs" / name).read_text())
    return [token.content for token in tokens if token.type == "fence" and token.info == language]


def examples(name):
    return [yaml.safe_load(block) for block in code_blocks(name, "yaml")]


def example_tasks(name):
    return [step for example in examples(name) for step in example]
