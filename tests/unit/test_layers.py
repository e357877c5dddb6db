import ast

from support.programs import ROOT

LAYERS = [
    "errors",
    "model",
    "system",
    "cli",
    "stores",
    "project",
    "generation",
    "jobs",
    "options",
    "results",
    "adapter",
]
CORE = ROOT / "plugins" / "module_utils"


def test_each_layer_imports_only_from_those_before_it():
    upward = []
    for path in CORE.rglob("*.py"):
        parts = path.relative_to(CORE).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level:
                target = [*parts[: -node.level], *(node.module or node.names[0].name).split(".")][0]
                upward += [f"{path.name} imports {target}"] * (LAYERS.index(target) > LAYERS.index(parts[0]))
    assert upward == []
