from support.playbooks import task
from support.programs import terraform
from support.projects import cli

from ..harness import OURS, command, untimed

IMPORTS, MOVES = 20, 100
PROJECT = f"""
    provider "aws" {{}}
    resource "aws_ssm_parameter" "item" {{
      count = {IMPORTS}
      name  = "item-${{count.index}}"
      type  = "String"
      value = "value"
    }}
    resource "terraform_data" "old" {{ count = {MOVES} }}
"""


def run(bench):
    ssm, path = bench.moto.client("ssm"), bench.project(PROJECT)
    for index in range(IMPORTS):
        ssm.put_parameter(Name=f"item-{index}", Type="String", Value="value")
    cli(path, bench.environment, "init")
    cli(path, bench.environment, "apply", "-auto-approve", "-target=terraform_data.old")
    state = path / "terraform.tfstate"
    reset = untimed(command("cp", state.rename(path / "start.json"), state))

    def compare(case, ours, subcommand, pairs):
        # One shell, so that the loop pays nothing for Ansible's tasks.
        loop = " && ".join(f"{terraform()} {subcommand} '{first}' '{second}'" for first, second in pairs)
        theirs = command("sh", "-c", loop, chdir=path)
        bench.compare(case, {OURS: [reset, ours], f"a loop of `terraform {subcommand}`": [reset, theirs]}, rounds=1)

    imports = [(f"aws_ssm_parameter.item[{index}]", f"item-{index}") for index in range(IMPORTS)]
    ours = task("terraform_import", project_path=path, imports=[" ".join(pair) for pair in imports])
    compare(f"{IMPORTS} imports with the AWS provider", ours, "import", imports)

    moves = [(f"terraform_data.old[{index}]", f"terraform_data.new[{index}]") for index in range(MOVES)]
    ours = task("terraform_state", project_path=path, moves=[{"from": old, "to": new} for old, new in moves])
    # The whole loop takes many minutes, since each command starts the provider.
    compare(f"{MOVES} moves in that project, against a loop that does only 10", ours, "state mv", moves[:10])
