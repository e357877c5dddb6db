"""The modules that no other case times."""

from support import servers
from support.gardener import Shoot
from support.playbooks import task
from support.programs import terraform

from ..everyday import Everyday, null_resources
from ..harness import OURS, untimed


def run(bench):
    small = Everyday(bench, "100 resources", bench.project(null_resources(100)))
    bench.play(small.ours(), small.ours(state="planned", plan_file="saved", release="1"))
    shows = [small.cli(*arguments, "plan", release=None) for arguments in (["show"], ["show", "-json"])]
    plan = [small.cli("plan", "-out=plan", release="1"), *shows]
    small.compare("terraform_plan", small.ours(module="terraform_plan", release="1"), None, plan)
    info = task("terraform_state_info", **small.common)
    small.compare("terraform_state_info", info, None, small.cli("show", "-json", release=None))
    create = task("terraform_workspace", **small.common, workspace="a{{ round }}")
    small.compare("terraform_workspace", create, None, small.cli("workspace", "new", "b{{ round }}", release=None))
    stash = task("plan_stash", path=small.path / "saved", password="for the benchmark")
    bench.compare("100 resources: plan_stash", {OURS: stash})

    cluster = bench.enter_context(servers.kubernetes(bench.new_directory()))
    shoot = Shoot(cluster, {"main.tf": null_resources(100)})
    checkout = task("terraform_checkout", {"register": "work"}, **shoot.options, binary_path=terraform())
    bench.compare("100 resources: terraform_checkout", {OURS: checkout})
    there = {"project_path": "{{ work.project_path }}"}
    change = task("terraform", **there, variables={"release": "{{ round }}"})
    push = [untimed(checkout), untimed(change), task("terraform_push", **there, force=True)]
    bench.compare("100 resources: terraform_push", {OURS: push})
