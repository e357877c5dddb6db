"""From 0.11 to 1.15 and a new provider, against a shell script that plans at the same steps."""

import shlex

from support.old_projects import applied, plugin_directory, upgrade
from support.programs import MIRROR, OLD_PROVIDERS, ROOT, terraform

from ..harness import OURS, command, untimed

AWS_PROJECT = ROOT / "extensions/molecule/upgrade/on-0.11"
NULL_PROJECT = """\
    provider "null" {
      version = "~> 2.1"
    }

    resource "null_resource" "0-0" {
      count = 100
    }
    """
SCRIPT = """\
set -e
settle() {{ "$1" plan -detailed-exitcode -out=plan; "$1" apply plan; }}
{t11} init -plugin-dir={flat}
{t11} plan -detailed-exitcode
for old in {invalid}; do
  new="${{old%%.*}}._${{old#*.}}"
  {t11} state mv "$old" "$new"
  sed -i "s/$old/$new/g; s/\\"${{old#*.}}\\" {{/\\"${{new#*.}}\\" {{/" main.tf
done
sed -i '/required_version/d; s/\\[\\("${{aws_subnet.*"\\)\\]/\\1/' $(find . -name main.tf)
{t12} init -plugin-dir={flat}
for module in $(find . -name main.tf -printf '%h\\n'); do {t12} 0.12upgrade -yes "$module"; done
settle {t12}
{t15} state replace-provider -auto-approve -- -/{provider} hashicorp/{provider}
{t15} init -plugin-dir={old_mirror}
settle {t15}
sed -i 's/"~> 2\\..*"/"{constraint}"/; /skip_get_ec2_platforms/d' main.tf
{t15} init -upgrade -plugin-dir={mirror}
settle {t15}
"""


def run(bench):
    _compare(bench, "100 resources", bench.project(NULL_PROJECT), "null", "~> 3.2", ["null_resource.0-0"])
    files = {str(path.relative_to(AWS_PROJECT)): path.read_text() for path in AWS_PROJECT.rglob("*.tf")}
    before, _backend, after = files["main.tf"].partition('backend "s3" {')
    files |= {"main.tf": before + after.partition("}")[2], "terraform.tfvars": f'endpoint = "{bench.moto.url}"\n'}
    _compare(
        bench, "AWS", bench.project(files), "aws", "~> 6.0", ["aws_route.0-0-0-0--0", "aws_security_group_rule.443"]
    )


def _compare(bench, name, original, provider, constraint, invalid):
    applied(original, bench.environment, "0.11")
    work = bench.new_directory() / "project"
    paths = {
        **{key: terraform(version) for key, version in (("t11", "0.11"), ("t12", "0.12"), ("t15", "1.15"))},
        "flat": OLD_PROVIDERS,
        "mirror": MIRROR,
        "old_mirror": plugin_directory(bench.environment, "1.15"),
    }
    quoted = {key: shlex.quote(str(path)) for key, path in paths.items()}
    script = SCRIPT.format(**quoted, provider=provider, constraint=constraint, invalid=" ".join(invalid))
    reset = untimed(command("sh", "-c", 'rm -rf "$1" && cp -a "$0" "$1" && rm -rf "$1/.terraform"', original, work))
    bench.compare(
        f"Upgrade from 0.11, {name}",
        {
            OURS: [reset, upgrade(work, providers={provider: constraint})],
            "shell script": [reset, command("sh", "-c", script, chdir=work)],
        },
    )
