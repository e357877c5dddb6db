"""Which state a task uses."""

import pytest
from support.playbooks import ok, refused, task

RESOURCES = """
    variable "name" { default = "none" }
    resource "terraform_data" "item" { input = var.name }
    output "name" { value = "${var.name} in ${terraform.workspace}" }
"""


def with_backend(kind, settings=""):
    return f'terraform {{\n  backend "{kind}" {{\n{settings}\n  }}\n}}\n{RESOURCES}'


@pytest.mark.parametrize(("kind", "server"), [("s3", "moto"), ("pg", "postgres"), ("kubernetes", "kubernetes")])
def test_workspaces_come_only_from_applying(ansible, project, request, kind, server):
    path = project(with_backend(kind))
    settings = {"project_path": path, "backend_config": request.getfixturevalue(server).new_backend()}
    blue = {"project_path": path, "workspace": "blue"}
    first, preview, plan, read, absent, listed, applied, output, purged, after = ansible.results(
        task("terraform", **settings),
        task("terraform", {"check_mode": True, "diff": True}, **blue),
        task("terraform_plan", **blue),
        task("terraform_output", **blue),
        task("terraform", **blue, state="absent"),
        task("terraform_workspace", project_path=path, workspace="default"),
        task("terraform", **blue, approved="{{ r2.plan.digest }}"),
        task("terraform_output", **blue, name="name"),
        task("terraform", **blue, state="absent", purge_workspace=True),
        task("terraform_workspace", project_path=path, workspace="default"),
    )
    assert ok(first)["backend"]["type"] == kind
    assert '"none in blue"' in ok(preview)["diff"]["prepared"]
    assert ok(plan)["plan"]["summary"]["create"] == 1
    refused(read, "no workspace blue")
    assert not ok(absent)["changed"]
    assert ok(listed)["workspaces"] == ok(after)["workspaces"] == ["default"]
    assert ok(applied)["backend"] == first["backend"]
    assert ok(output)["value"] == "none in blue"
    assert ok(purged)["changed"]
