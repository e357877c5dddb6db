"""The 30 resources of the molecule scenario, on moto."""

import shutil

from support.programs import ROOT

from ..everyday import Everyday


def run(bench):
    backend = bench.moto.new_backend()
    local, remote = bench.new_directory(), bench.new_directory()
    for name, path in (("local", local), ("remote", remote)):
        shutil.copytree(ROOT / "extensions/molecule/aws/project", path, dirs_exist_ok=True)
        (path / "terraform.tfvars").write_text(f'name = "{name}"\n')
    settings = f'bucket = "{backend["bucket"]}"\nkey = "state"\nuse_path_style = true\nuse_lockfile = true'
    (remote / "backend.tf").write_text(f'terraform {{\nbackend "s3" {{\n{settings}\n}}\n}}\n')

    Everyday(bench, "AWS, local state", local).run("no_change", "check", "check_with_diff", "one_change", "approval")
    on_s3 = Everyday(bench, "AWS, S3 state", remote)
    on_s3.run("no_change", "check", "one_change", "cold")
    on_s3.rounds = 1
    on_s3.destroy()
