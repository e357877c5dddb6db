"""What is imported into AWX: the execution environment and the workflow example. Neither AWX nor a container runs here."""

import json

import yaml
from support.programs import ROOT, VENV_BIN

# The options that awx.awx documents for these modules: those it requires, and others that suit this workflow.
DOCUMENTED = {
    "execution_environment": ({"name", "image"}, {"description", "organization", "credential", "pull", "state"}),
    "job_template": (
        {"name"},
        {
            "job_type",
            "organization",
            "inventory",
            "project",
            "playbook",
            "credentials",
            "execution_environment",
            "extra_vars",
        },
    ),
    "workflow_job_template": ({"name"}, {"description", "organization", "extra_vars", "allow_simultaneous", "state"}),
    "workflow_job_template_node": (
        {"workflow_job_template", "identifier"},
        {
            "organization",
            "lookup_organization",
            "unified_job_template",
            "approval_node",
            "success_nodes",
            "failure_nodes",
        },
    ),
}


def test_the_build_context_installs_the_collection_with_its_requirements(ansible, tmp_path):
    context, installed = tmp_path / "context", tmp_path / "installed"
    created = ansible.run(
        VENV_BIN / "ansible-builder", "create", "--context", context, "--output-filename=Containerfile", cwd=ROOT
    )
    assert created.returncode == 0, created.stdout
    steps = (context / "Containerfile").read_text()
    assert "COPY _build /build\nWORKDIR /build" in steps
    assert "/usr/local/bin/terraform" in steps

    only_there = {"ANSIBLE_COLLECTIONS_PATH": str(installed)}
    install = ["collection", "install", "--offline", "-r", "requirements.yml", "-p", installed]
    finished = ansible.run(VENV_BIN / "ansible-galaxy", *install, cwd=context / "_build", env=only_there)
    assert finished.returncode == 0, finished.stdout
    needs = yaml.safe_load(
        ansible.run(VENV_BIN / "ansible-builder", "introspect", installed).stdout.partition("---")[2]
    )
    assert "kubernetes" in json.dumps(needs["python"])
    assert "git-core" in json.dumps(needs["system"])
    playbooks = [ROOT / "examples/awx" / f"{name}.yml" for name in ("plan", "apply", "drift")]
    checked = ansible.run(VENV_BIN / "ansible-playbook", "--syntax-check", *playbooks, env=only_there)
    assert checked.returncode == 0, checked.stdout


def test_the_workflow_uses_documented_options_and_applies_only_after_approval():
    (play,) = yaml.safe_load((ROOT / "examples/awx/workflow.yml").read_text())
    nodes = {}
    for step in play["tasks"]:
        ((module, options),) = [(key.removeprefix("awx.awx."), step[key]) for key in step if key.startswith("awx.awx.")]
        required, optional = DOCUMENTED[module]
        assert required <= set(options) <= required | optional
        if module == "job_template":
            assert all((ROOT / "examples/awx" / f"{name}.yml").exists() for name in step["loop"])
        if module == "workflow_job_template_node":
            assert ("approval_node" in options) != ("unified_job_template" in options)
            assert set(options.get("success_nodes", ())) <= set(nodes)
            nodes[options["identifier"]] = options
    assert {name: node.get("success_nodes") for name, node in nodes.items()} == {
        "plan": ["approve"],
        "approve": ["apply"],
        "apply": None,
    }
    assert set(nodes["approve"]["approval_node"]) == {"name", "description", "timeout"}
