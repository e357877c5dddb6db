"""The everyday cases, for any project that has a variable `release` on which one resource depends."""

from support.playbooks import task
from support.programs import terraform

from .harness import OURS, command, untimed

PEER = "community.general"
CHECK = {"check_mode": True}


class Everyday:
    """All three contenders take turns on the same project and state."""

    def __init__(self, bench, name, path, *, hosts=None, rounds=None):
        self.bench, self.name, self.path, self.hosts, self.rounds = bench, name, path, hosts, rounds
        self.common = {"project_path": path, "binary_path": terraform()}

    def ours(self, keywords=None, module="terraform", release="0", **options):
        return task(module, keywords, **self.common, variables={"release": release}, **options)

    def peer(self, keywords=None, release="0", **options):
        return task("community.general.terraform", keywords, **self.common, variables={"release": release}, **options)

    def cli(self, *arguments, release="0"):
        variables = [] if release is None else [f"-var=release={release}"]
        return command(terraform(), *arguments, *variables, chdir=self.path)

    def compare(self, case, ours, peer, cli):
        contenders = {OURS: ours, **({PEER: peer} if peer else {}), "CLI": cli}
        self.bench.compare(f"{self.name}: {case}", contenders, hosts=self.hosts, rounds=self.rounds)

    def run(self, *cases):
        self.bench.play(self.ours(), hosts=self.hosts)
        for case in cases or ("no_change", "check", "check_with_diff", "one_change", "approval", "cold", "destroy"):
            getattr(self, case)()

    def no_change(self):
        self.compare("no change", self.ours(), self.peer(), self.cli("apply", "-auto-approve"))

    def check(self):
        self.compare("check", self.ours(CHECK, release="1"), self.peer(CHECK, "1"), self.cli("plan", release="1"))

    def check_with_diff(self):
        both = {**CHECK, "diff": True}
        self.compare(
            "check with diff", self.ours(both, release="1"), self.peer(both, "1"), self.cli("plan", release="1")
        )

    def one_change(self):
        cli = self.cli("apply", "-auto-approve", release="c{{ round }}")
        self.compare("one change", self.ours(release="a{{ round }}"), self.peer(release="b{{ round }}"), cli)

    def approval(self):
        """The others have no digest, so they do the least that applies a plan after reading its JSON."""
        preview = untimed(self.ours({"register": "preview"}, "terraform_plan", "d{{ round }}"))
        ours = [preview, self.ours(release="d{{ round }}", approved="{{ preview.plan.digest }}")]
        cli = [self.cli("plan", "-out=plan", release="e{{ round }}")]
        cli += [self.cli(*arguments, "plan", release=None) for arguments in (("show", "-json"), ("apply",))]
        self.compare("approval by digest", ours, None, cli)

    def cold(self):
        """As in a fresh clone of a project whose resources exist."""
        wipe = untimed(task("ansible.builtin.file", path=self.path / ".terraform", state="absent"))
        cli = [wipe, self.cli("init", release=None), self.cli("apply", "-auto-approve")]
        self.compare("cold first run", [wipe, self.ours()], [wipe, self.peer(force_init=True)], cli)

    def destroy(self):
        create = untimed(self.ours())
        contenders = (self.ours(state="absent"), self.peer(state="absent"), self.cli("destroy", "-auto-approve"))
        self.compare("destroy", *([create, contender] for contender in contenders))


def null_resources(count):
    return f"""
        variable "release" {{}}
        resource "null_resource" "many" {{
          count    = {count - 1}
          triggers = {{ index = count.index }}
        }}
        resource "null_resource" "release" {{
          triggers = {{ release = var.release }}
        }}
        output "release" {{ value = var.release }}
    """
