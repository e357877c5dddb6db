"""Stacks with no change, against a loop of community.general and against Terragrunt."""

from support.playbooks import task
from support.programs import program, terraform

from ..harness import OURS, command

SMALL = 'resource "terraform_data" "item" { input = var.from }\noutput "out" { value = terraform_data.item.output }'
AWS = """
    resource "aws_sns_topic" "item" {
      name = "UNIT"
      tags = { from = var.from }
    }
    output "out" { value = aws_sns_topic.item.arn }
"""


def compare(bench, case, body, count, width):
    """Each unit takes the output of the one `width` places before it."""
    names = [f"unit{number}" for number in range(count)]
    sources = dict(zip(names[width:], names, strict=False))
    files = {f"{name}/main.tf": 'variable "from" { default = "" }\n' + body.replace("UNIT", name) for name in names}
    ours, grunt = (
        bench.project(files),
        bench.project({name: text.replace('"unit', '"grunt') for name, text in files.items()}),
    )
    units, loop = {}, []
    for name in names:
        source = sources.get(name)
        units[name] = {"project_path": ours / name, "inputs": {"from": f"{source}.out"} if source else {}}
        variables = {"from": f"{{{{ {source}.outputs.out.value }}}}"} if source else {}
        loop.append(
            task("community.general.terraform", {"register": name}, project_path=ours / name, variables=variables)
        )
        wiring = f'dependency "up" {{ config_path = "../{source}" }}\ninputs = {{ from = dependency.up.outputs.out }}'
        (grunt / name / "terragrunt.hcl").write_text(wiring if source else "")
    stack = task("terraform_stack", units=units)
    run_all = [
        program("terragrunt", "terragrunt"),
        "run",
        "--all",
        "--non-interactive",
        "--tf-path",
        terraform(),
        "apply",
    ]
    terragrunt = command(*run_all, chdir=grunt)
    bench.play(stack, terragrunt)
    bench.compare(case, {OURS: stack, "community.general": loop, "Terragrunt": terragrunt})


def run(bench):
    compare(bench, "stack of 12 small units: no change", SMALL, 12, 4)
    assert bench.moto
    compare(bench, "stack of 4 AWS units: no change", AWS, 4, 2)
