"""The generators with the AWS provider, on moto."""

import json
import shutil

import pytest
from support.generating import Generators, expr, mode_of
from support.guides import example_tasks
from support.playbooks import ok
from support.projects import cli

ZONES = ("us-east-1a", "us-east-1b")
TAGS = {"Name": "shop.example", "kubernetes.io/cluster/shop.example": "owned", "note": "${kept} %{too}"}
POLICY = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "ec2:Describe*", "Resource": "*"}]}
TRUST = {"actions": ["sts:AssumeRole"], "principals": {"type": "Service", "identifiers": ["ec2.amazonaws.com"]}}
VPC = {"vpc_id": expr("aws_vpc.main.id")}


def rule(port):
    return {"protocol": "tcp", "from_port": port, "to_port": port, "cidr_blocks": ["10.0.0.0/16"]}


def group(role, size):
    return {
        "name": role,
        "min_size": size,
        "max_size": size,
        "vpc_zone_identifier": [expr(f"aws_subnet.{zone}.id") for zone in ZONES],
        "launch_template": {"id": expr(f"aws_launch_template.{role}.id"), "version": "$Latest"},
        "tag": [{"key": key, "value": value, "propagate_at_launch": True} for key, value in TAGS.items()],
        "dynamic": {
            "tag": {
                "for_each": {"k8s.io/role": role},
                "iterator": "extra",
                "content": {"key": expr("extra.key"), "value": expr("extra.value"), "propagate_at_launch": False},
            }
        },
    }


def template(role):
    return {
        "name": role,
        "instance_type": "t3.small",
        "user_data": expr('base64encode("${path.module}")'),
        "block_device_mappings": [{"device_name": name, "ebs": {"volume_size": 20}} for name in ("/dev/b", "/dev/a")],
        "iam_instance_profile": {"name": expr("aws_iam_instance_profile.node.name")},
        "tag_specifications": {"resource_type": "instance", "tags": TAGS},
        "lifecycle": {"create_before_destroy": True},
    }


CLUSTER = {
    "data": {"aws_iam_policy_document": {"trust": {"statement": [TRUST]}}},
    "resource": {
        "aws_vpc": {"main": {"cidr_block": "10.0.0.0/16", "tags": TAGS}},
        "aws_internet_gateway": {"main": VPC},
        "aws_subnet": {z: {**VPC, "availability_zone": z, "cidr_block": f"10.0.{n}.0/24"} for n, z in enumerate(ZONES)},
        "aws_route_table": {
            "public": {**VPC, "route": {"cidr_block": "0.0.0.0/0", "gateway_id": expr("aws_internet_gateway.main.id")}},
            "spare": VPC,
        },
        "aws_route": {
            "out": {
                "route_table_id": expr("aws_route_table.spare.id"),
                "destination_cidr_block": "0.0.0.0/0",
                "gateway_id": expr("aws_internet_gateway.main.id"),
            }
        },
        "aws_security_group": {
            "api": {**VPC, "ingress": [rule(443), rule(22)], "egress": []},
            "nodes": {
                **VPC,
                "ingress": rule(22),
                "dynamic": {"ingress": {"for_each": [80, 81], "content": rule(expr("ingress.value"))}},
                "egress": [rule(53), {**rule(54), "self": True}],
            },
        },
        "aws_iam_role": {"node": {"assume_role_policy": expr("data.aws_iam_policy_document.trust.json")}},
        "aws_iam_role_policy": {
            "node": {"role": expr("aws_iam_role.node.name"), "policy": expr('file("${path.module}/policy.json")')}
        },
        "aws_iam_instance_profile": {"node": {"role": expr("aws_iam_role.node.name")}},
        "aws_launch_template": {role: template(role) for role in ("control", "workers")},
        "aws_autoscaling_group": {"control": group("control", 1), "workers": group("workers", 3)},
    },
}


@pytest.fixture(scope="module")
def shared_cache(tmp_path_factory):
    directory = tmp_path_factory.mktemp("cache")
    yield directory
    shutil.rmtree(directory)


@pytest.fixture(autouse=True)
def on_moto(environment, moto, shared_cache):
    environment.update(moto.environment, XDG_CACHE_HOME=str(shared_cache))


def test_a_cluster_has_the_same_plan_in_both_syntaxes(project, environment):
    directory, generate, plans = project({"policy.json": json.dumps(POLICY)}), Generators(environment), []
    generate.providers(
        directory, providers={"aws": {"version": "~> 6.0", "config": {"default_tags": {"tags": {"a": "b"}}}}}
    )
    cli(directory, environment, "init")
    for name in ("cluster.tf", "cluster.tf.json"):
        generate.config(directory / name, CLUSTER)
        cli(directory, environment, "fmt", "-check", "-diff")
        cli(directory, environment, "plan", "-out=plan")
        plans.append(json.loads(cli(directory, environment, "show", "-json", "plan"))["resource_changes"])
        if name == "cluster.tf":
            native = (directory / name).read_text()
        generate.config(directory / name, state="absent")

    assert plans[0] == plans[1]
    after = {change["address"]: change["change"]["after"] for change in plans[0]}
    assert len(after) == 16
    assert after["aws_vpc.main"]["tags_all"] == {**TAGS, "a": "b"}
    assert json.loads(after["aws_iam_role_policy.node"]["policy"]) == POLICY
    assert {tag["key"] for tag in after["aws_autoscaling_group.workers"]["tag"]} == {*TAGS, "k8s.io/role"}
    assert sorted(item["from_port"] for item in after["aws_security_group.nodes"]["ingress"]) == [22, 80, 81]
    for text in ("  tag {\n", "  ingress {\n", "  route {\n", "  tags = {\n", "egress = []\n"):
        assert text in native


def test_the_guide(ansible):
    for name in ("network", "app"):
        (ansible.directory / name).mkdir()
    steps = example_tasks("generating.md")
    run = ansible.play(
        *steps, arguments=["--diff"], play={"vars": {"aws_access_key": "key-1234", "vault_secret_key": "s-1234"}}
    )

    assert [ok(result)["changed"] for result in run.results] == [True] * 5 + [False]
    assert "key-1234" not in run.output
    app = ansible.directory / "app" / "plumbline_providers.tf"
    assert ("key-1234" in app.read_text(), "s-1234" in app.read_text(), mode_of(app)) == (True, False, 0o600)
    assert 'resource "aws_security_group" "_10_0_0_0_16-' in (ansible.directory / "network" / "main.tf").read_text()
