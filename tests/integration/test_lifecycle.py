"""The main job on every supported binary."""

import pytest
from support.playbooks import ok, task
from support.programs import EVERYDAY_VERSIONS, terraform
from support.projects import addresses_in

PROJECT = """
    variable "size" { default = 1 }
    resource "null_resource" "web" {
      triggers = { size = var.size }
    }
    output "size" { value = var.size }
"""
NOTHING = dict.fromkeys(("create", "update", "replace", "delete", "import", "move", "forget"), 0)
PREVIEW = {"check_mode": True, "diff": True}


@pytest.mark.controller
@pytest.mark.parametrize("version", EVERYDAY_VERSIONS)
def test_preview_apply_change_and_destroy(ansible, project, version):
    common = {"project_path": project(PROJECT), "binary_path": terraform(version)}
    run = ansible.play(
        task("terraform", PREVIEW, **common),
        task("terraform", **common),
        task("terraform", **common),
        task("terraform", {"diff": True}, **common, variables={"size": 2}),
        task("terraform_output", **common),
        task("terraform", PREVIEW, **common, state="absent"),
        task("terraform", **common, state="absent"),
        task("terraform", **common, state="absent"),
    )
    preview, created, again, resized, read, last_look, destroyed, gone = map(ok, run.results)

    assert [result["changed"] for result in run.results] == [True, True, False, True, False, True, True, False]
    assert preview["plan"] == created["plan"]
    assert preview["outputs"] == {}
    assert created["plan"] == {
        "summary": {**NOTHING, "create": 1},
        "changes": [{"address": "null_resource.web", "action": "create", "reason": None}],
        "outputs": {"size": "create"},
        "drift": [],
    }
    assert created["outputs"] == again["outputs"] == {"size": {"value": 1, "type": "number", "sensitive": False}}
    assert (created["workspace"], created["state"]) == ("default", "present")
    assert resized["plan"]["changes"] == [
        {"address": "null_resource.web", "action": "replace", "reason": "replace_because_cannot_update"}
    ]
    assert read["outputs"]["size"]["value"] == last_look["outputs"]["size"]["value"] == 2
    assert last_look["plan"]["summary"] == destroyed["plan"]["summary"] == {**NOTHING, "delete": 1}
    assert destroyed["outputs"] == gone["outputs"] == {}
    for line in ("null_resource.web will be created", '"1" -> "2"', "null_resource.web will be destroyed"):
        assert line in run.output
    assert addresses_in(common["project_path"] / "terraform.tfstate") == []
