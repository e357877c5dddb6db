"""Outputs and inventories, in a project that has the AWS provider installed."""

from support.inventories import write_inventory
from support.playbooks import task
from support.programs import VENV_BIN, terraform
from support.projects import cli
from support.states import instance, resource, state

from ..harness import OURS, command

PROJECT = """
    terraform {
      required_providers { aws = { source = "hashicorp/aws" } }
      %s
    }
    resource "terraform_data" "web" { input = "10.0.0.1" }
    output "address" { value = terraform_data.web.output }
"""
LOOKUP = "{{ lookup('plumbline.terraform.tf_output', 'address', project_path=path) }}"
HOSTS = {f"host{number}": {} for number in range(20)}


def run(bench):
    outputs(bench, "local state", bench.project(PROJECT % ""), {})
    outputs(bench, "state in S3", bench.project(PROJECT % 'backend "s3" {}'), bench.moto.new_backend())
    for count in (2_500, 10_000):
        inventory(bench, count)


def outputs(bench, name, path, backend):
    bench.play(task("terraform", project_path=path, backend_config=backend))
    cli(path, bench.environment, "output")
    bare = command(terraform(), "output", "-json", chdir=path)
    bench.compare(f"terraform_output, {name}", {OURS: task("terraform_output", project_path=path), "CLI": bare})
    lookup = task("ansible.builtin.debug", {"vars": {"path": path}}, msg=LOOKUP)
    bench.compare(f"tf_output by 20 hosts, {name}", {OURS: lookup, "CLI": bare}, hosts=HOSTS)


def inventory(bench, count):
    """Ansible's own cost is that of reading as many bare names from a file."""
    machines = resource("aws_instance", "web", *(instance(number, **machine(number)) for number in range(count)))
    directory = bench.project(
        {
            "terraform.tfstate": state(machines).encode(),
            "names.ini": f"web_[1:{count}]",
        }
    )

    def listing(path):
        finished = bench.ansible.run(VENV_BIN / "ansible-inventory", "-i", path, "--graph")
        assert finished.stdout.count("web_") == count, finished.stdout[-2000:]

    constructed = {"compose": {"ansible_host": "private_ip"}, "keyed_groups": [{"key": "tags.Role"}]}
    ours = write_inventory(bench.ansible, state_file=directory / "terraform.tfstate", **constructed)
    contenders = {OURS: lambda: listing(ours), "Ansible alone": lambda: listing(directory / "names.ini")}
    bench.compare(f"inventory of {count:,} hosts", contenders)


def machine(number):
    """About as many attributes as a real aws_instance has."""
    return {
        "id": f"i-{number:017x}",
        "private_ip": f"10.0.{number >> 8}.{number & 255}",
        "tags": {"Name": f"node-{number}", "Role": "web"},
        "root_block_device": [{"volume_id": f"vol-{number:017x}", "volume_size": 8, "encrypted": True, "tags": {}}],
        **{f"text_{index}": f"value-{index}" for index in range(30)},
        **{f"switch_{index}": False for index in range(15)},
        **{f"block_{index}": [] for index in range(10)},
    }
