import json

from support.old_projects import applied, identifiers, plan_is_empty, snapshot, upgrade
from support.playbooks import ok, refused, task
from support.programs import terraform
from support.projects import addresses_in

ON_11 = {
    "my café/main.tf": """\
        terraform {
          required_version = "~> 0.11.0"
        }

        provider "null" {
          version = "~> 2.1" # chosen in 2019
        }

        provider "random" {
          alias = "2nd"
        }

        variable "1size" {}
        variable "tags" { type = "map" }
        variable "names" { type = "list" }

        locals {
          "3rd" = "${var.tags["team"]}"
        }

        # null_resource.0-0-0-0--0 is the default route
        resource "null_resource" "0-0-0-0--0" {
          count = "${var.1size}"

          triggers {
            note = "null_resource.0-0-0-0--0 $${null_resource.0-0-0-0--0.id}"
            team = "${local.3rd}-${join(",", var.names)}"
            home = "${path.module}/out"
            text = "${file("${path.module}/../shared/note.txt")}"
          }
        }

        resource "random_id" "10-0-0-0--8" {
          provider    = "random.2nd"
          byte_length = 4
          depends_on  = ["null_resource.0-0-0-0--0", "module.1st"]

          keepers {
            script = <<EOF
        route ${element(null_resource.0-0-0-0--0.*.id, 0)}
        EOF
          }
        }

        data "null_data_source" "4th" {
          inputs {
            id = "${module.1st.1id}"
          }
        }

        module "1st" {
          source = "../shared"
          "1name" = "a"
        }

        module "second" {
          source = "../shared"
          "1name" = "b"
        }

        output "child" {
          value = "${data.null_data_source.4th.outputs["id"]}"
        }

        output "routes" {
          value = "${length(null_resource.0-0-0-0--0.*.id)}"
        }
        """,
    "my café/extra.tf.json": '{"resource": {"null_resource": {"5th": {"depends_on": ["random_id.10-0-0-0--8"],'
    ' "triggers": {"of": "${random_id.10-0-0-0--8.hex}"}}}}}',
    "my café/terraform.tfvars": '"1size" = 2\r\n\r\ntags {\r\n  team = "hush-hush"\r\n}\r\n',
    "shared/note.txt": "hello",
    "shared/main.tf": """\
        variable "1name" {}\r
        \r
        resource "null_resource" "7" {\r
          count = 1\r
          triggers {\r
            name = "${var.1name}${file("${path.module}/note.txt")}"\r
          }\r
        }\r
        \r
        output "1id" {\r
          value = "${null_resource.7.id}"\r
        }\r
        """,
}


def test_from_011_to_115_and_on_to_opentofu(ansible, environment, project):
    top = project(ON_11)
    root = applied(top / "my café", environment, "0.11", arguments=['-var=names=["x","y"]'])
    state, before = root / "terraform.tfstate", snapshot(top)
    ids = identifiers(state)
    options = {
        "variables": {"names": ["x", "y"]},
        "renames": {"null_resource.0-0-0-0--0": "default"},
        "providers": {"null": "~> 3.2.0"},
    }

    run = ansible.play(upgrade(root, keywords={"check_mode": True, "diff": True}, **options))
    preview = ok(run.results[0])
    assert preview["changed"]
    assert snapshot(top) == before
    assert '+resource "null_resource" "default" {' in run.output
    assert "hush-hush" not in run.output

    done, again = map(ok, ansible.results(upgrade(root, **options), upgrade(root, **options)))
    assert (done["changed"], again["changed"], again["steps"]) == (True, False, [])
    assert (done["report"], done["files"]) == (preview["report"], preview["files"])
    assert [(step["after"], step["plan"], step["providers"]) for step in done["steps"]] == [
        ("Terraform 0.11.14", "empty", {"null": "2.1.2", "random": "2.3.0"}),
        ("Terraform 0.12.31", "empty", {"null": "2.1.2", "random": "2.3.0"}),
        ("Terraform 1.15.5", "empty", {"null": "2.1.2", "random": "2.3.0"}),
        ("Terraform 1.15.5", "empty", {"null": "3.2.4", "random": "2.3.0"}),
    ]
    assert done["renamed"]["module.1st.null_resource.7"] == "module._1st.null_resource._7"
    assert "| null_resource.0-0-0-0--0 | null_resource.default |" in done["report"]
    assert identifiers(state) == ids
    assert json.loads(state.read_text())["terraform_version"] == "1.15.5"
    assert "module.second.null_resource._7[0]" in addresses_in(state)
    assert [open(path, "rb").read() for path in done["backup_files"]] == [before["my café/terraform.tfstate"]]  # noqa: SIM115
    text = (root / "main.tf").read_text()
    assert "# null_resource.0-0-0-0--0 is the default route" in text
    assert '"null_resource.0-0-0-0--0 $${null_resource.0-0-0-0--0.id}"' in text
    assert 'provider "null" {\n  # chosen in 2019\n}' in text
    assert any("shared is outside the project" in item for item in done["todo"])
    assert plan_is_empty(root, environment, "1.15", '-var=names=["x","y"]')

    variables = options["variables"]
    moved, again, kept, back = ansible.results(
        upgrade(root, "opentofu", ["tofu"], variables=variables),
        upgrade(root, "opentofu 1.11", ["tofu"], variables=variables),
        task("terraform", project_path=root, binary_path=terraform("tofu"), variables=variables),
        upgrade(root, variables=variables),
    )
    assert ok(moved)["steps"][-1]["providers"] == {"null": "3.2.4", "random": "2.3.0"}
    assert (ok(again)["changed"], ok(kept)["changed"]) == (False, False)
    refused(back, "OpenTofu 1.11.5", "downgrade")
    assert identifiers(state) == ids
    assert "registry.terraform.io" not in state.read_text() + (root / ".terraform.lock.hcl").read_text()
