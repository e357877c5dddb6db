"""The plan job and the apply job under ansible-runner, against two jobs that run the bare commands."""

from itertools import count

from support.programs import terraform
from support.runner_jobs import Jobs

from ..everyday import null_resources
from ..harness import OURS, command

S3 = 'terraform {\n  backend "s3" {}\n}\n'
AWS = """
    variable "release" {}
    resource "aws_vpc" "main" {
      cidr_block = "10.0.0.0/16"
      tags       = { Release = var.release }
    }
"""


def run(bench):
    for name, text in (("3 resources", null_resources(3)), ("AWS", AWS)):
        compare(bench, name, text)


def compare(bench, name, text):
    jobs, releases = Jobs(bench.new_directory(), bench.environment), count()
    jobs.repository = {"main.tf": S3 + text}
    jobs.keep_state_in(bench.moto)

    def ours():
        options = {"project_path": ".", "variables": {"release": next(releases)}}
        approved = jobs.run("plumbline.terraform.plan", terraform=options).succeeded().artifacts
        jobs.run("plumbline.terraform.apply", terraform=options, **approved).succeeded()

    def bare():
        init = ["init", f"-backend-config={bench.environment['TF_BACKEND_CONFIG_FILE']}"]
        planning = [init, ["plan", "-out=plan", f"-var=release={next(releases)}"], ["show", "-json", "plan"]]
        for commands in (planning, [*planning, ["apply", "plan"]]):
            # One task, so that the baseline pays for no more of Ansible than it must.
            script = " && ".join(" ".join([terraform(), *arguments]) for arguments in commands)
            jobs.run([command("sh", "-c", f"({script}) > /dev/null")]).succeeded()

    ours()
    bench.compare(f"AWX plan job and apply job: {name}", {OURS: ours, "CLI": bare})
