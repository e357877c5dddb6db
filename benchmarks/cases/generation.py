"""Pins for many projects, and large files. `copy` shows what Ansible itself takes for a task with the same data."""

import json

from ..harness import OURS

PINS = {
    "terraform_version": ">= 1.5",
    "providers": {
        "aws": {"version": "~> 6.0", "config": {"region": "eu-west-1", "default_tags": {"tags": {"a": "b"}}}}
    },
    "backend": {"type": "s3", "config": {"bucket": "state"}},
}
PROJECT = "".join(f'resource "aws_vpc" "v{number}" {{\n  cidr_block = "10.0.0.0/16"\n}}\n' for number in range(50))


def subnets(count, cidr):
    def subnet(number):
        return {
            "vpc_id": {"__expr__": "aws_vpc.main.id"},
            "cidr_block": cidr(number),
            "tags": {"k8s.io/name": f"n{number}"},
        }

    return {"resource": {"aws_subnet": {f"n{number}": subnet(number) for number in range(count)}}}


def literal(number):
    return f"10.{number // 256}.{number % 256}.0/24"


def computed(number):
    return {"__expr__": f"cidrsubnet(var.cidr,16,{number})"}


def run(bench):
    projects = [bench.project(PROJECT) for _number in range(50)]
    pins = {"plumbline.terraform.terraform_providers": {"project_paths": projects, **PINS}}
    bench.play(pins)
    bench.compare("pins for 50 projects, no change", {OURS: pins})

    for count, suffix, cidr in (
        (5000, ".tf", literal),
        (10_000, ".tf", literal),
        (5000, ".tf.json", literal),
        (5000, ".tf", computed),
    ):
        data = bench.new_directory() / "config.json"
        data.write_text(json.dumps(subnets(count, cidr)))
        config, name = (
            f"{{{{ lookup('file', '{data}') | from_json }}}}",
            "{{ round }}" + f"-{count}-{cidr.__name__}{suffix}",
        )
        bench.compare(
            f"generate {count:,} resources with {cidr.__name__} values as {suffix}",
            {
                OURS: {"plumbline.terraform.terraform_config": {"dest": projects[0] / name, "config": config}},
                "copy, which only dumps the data": {
                    "ansible.builtin.copy": {"dest": data.parent / name, "content": config}
                },
            },
        )
        for path in projects[0].glob(f"*-{count}-*"):
            path.unlink()
