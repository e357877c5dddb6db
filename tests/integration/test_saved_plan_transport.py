"""plan_stash and the role git_plan."""

import base64
import os
import stat

import pytest
from support.guides import examples
from support.playbooks import ok, refused, task
from support.programs import VENV_BIN
from support.projects import addresses_in, write_files
from support.runner_jobs import Jobs

PROJECT = 'variable "size" { default = 1 }\nresource "terraform_data" "web" { input = var.size }'
S3 = 'terraform {\n  backend "s3" {}\n}\n'
PASSWORD = "correct horse é"


@pytest.fixture
def jobs(tmp_path, environment):
    return Jobs(tmp_path, environment)


@pytest.fixture
def commit(ansible, tmp_path):
    def make(files):
        path = write_files(tmp_path / "repository", files)
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        for arguments in (["init", "-b", "main"], ["add", "."], [*identity, "commit", "-m", "Change"]):
            assert ansible.run("git", *arguments, cwd=path).returncode == 0
        return path

    return make


@pytest.mark.controller
def test_a_plan_travels_encrypted_between_jobs(jobs, moto, ansible):
    stored, (stash, load) = jobs.keep_state_in(moto), examples("awx.md")[2:4]
    jobs.repository = {"infra/main.tf": S3 + PROJECT}
    first = jobs.run_on_another_node(stash, stash_password=PASSWORD).succeeded()
    wrong = jobs.run(load, stash_password="another", **first.artifacts).failed("the password is wrong")
    second = jobs.run_on_another_node(load, stash_password=PASSWORD, **first.artifacts).succeeded()
    assert addresses_in(stored()["terraform.tfstate"]) == ["terraform_data.web"]
    for job in (first, wrong, second):
        assert "correct horse" not in job.everything
        assert "UEsDB" not in job.everything, "the start of a zip file in base64"

    write_files(ansible.directory, {"stashed": first.artifacts["terraform_plan"], "password": PASSWORD})
    ansible.run(VENV_BIN / "ansible-vault", "decrypt", "--vault-password-file=password", "stashed")
    assert (ansible.directory / "stashed").read_bytes().startswith(b"PK")


def test_a_plan_larger_than_an_event_arrives_whole(jobs, tmp_path):
    plan = write_files(tmp_path, {"large": os.urandom(1_000_000)}) / "large"
    first = jobs.run([task("plan_stash", path=plan, password=PASSWORD, var_name="kept")]).succeeded()
    load = task("plan_stash", state="load", path=tmp_path / "copy", password=PASSWORD, var_name="kept")
    jobs.run([load], **first.artifacts).succeeded()
    assert (tmp_path / "copy").read_bytes() == plan.read_bytes()


@pytest.mark.controller
def test_the_clear_format_and_what_is_refused(ansible, tmp_path):
    plan, copy = write_files(tmp_path, {"plan": b"PK\x00\xffsecret", "empty": b""}) / "plan", tmp_path / "copy"
    clear = base64.b64encode(plan.read_bytes()).decode()
    load = {"state": "load", "path": copy, "encrypt": False}
    run = ansible.play(
        task("plan_stash", path=plan, encrypt=False, per_host=True),
        task("plan_stash", {"check_mode": True}, **load),
        task("plan_stash", **load),
        task("plan_stash", **load, binary_data="{{ terraform_plan }}"),
        task("plan_stash", path=plan),
        task("plan_stash", state="load", path=copy, password=PASSWORD),
        task("plan_stash", **load, binary_data="$ANSIBLE_VAULT;1.1;AES256\n00"),
        task("plan_stash", **load, binary_data="not base64!"),
        task("plan_stash", **load, var_name="unset"),
        task("plan_stash", path=tmp_path / "empty", encrypt=False),
        task("plan_stash", path=plan, encrypt=False, var_name="no-name"),
        play={"vars": {"terraform_plan": clear}},
        arguments=["-vvv"],
    )
    assert [ok(result)["changed"] for result in run.results[:4]] == [False, True, True, False]
    assert (copy.read_bytes(), stat.S_IMODE(copy.stat().st_mode)) == (plan.read_bytes(), 0o600)
    said = (
        "either a password",
        "not encrypted",
        "is encrypted",
        "not base64",
        "unset holds no plan",
        "empty",
        "no-name",
    )
    for result, words in zip(run.results[4:], said, strict=True):
        refused(result, words)
    assert clear not in run.output
    assert "correct horse" not in run.output


def test_the_clear_artifact_is_plain_base64(jobs, tmp_path):
    plan = write_files(tmp_path, {"plan": b"PK\x00\xff"}) / "plan"
    assert jobs.run([task("plan_stash", path=plan, encrypt=False)]).artifacts == {"terraform_plan": "UEsA/w=="}


def test_git_plan_from_the_guide(jobs, moto, commit):
    stored = jobs.keep_state_in(moto)
    jobs.run(examples("awx.md")[4], infra_repository=commit({"infra/main.tf": S3 + PROJECT})).succeeded()
    assert addresses_in(stored()["env:/staging/terraform.tfstate"]) == ["terraform_data.web"]


@pytest.mark.controller
def test_git_plan_applies_a_saved_plan_and_check_mode_leaves_it_alone(ansible, commit, tmp_path):
    repository, checkout, plan = commit({"main.tf": PROJECT}), tmp_path / "checkout", tmp_path / "reviewed.tfplan"
    ok(ansible.one("terraform", project_path=repository, state="planned", plan_file=plan, variables={"size": 7}))
    reviewed = plan.read_bytes()
    variables = {
        "repo_url": f"file://{repository}",
        "repo_dir": checkout,
        "plan_file": plan,
        "git_options": {"depth": 1, "gpg_whitelist": []},
        "terraform_options": {"force_init": True, "lock": True, "lock_timeout": 5, "parallelism": 2},
    }
    play = {"roles": [{"role": "plumbline.terraform.git_plan", **variables}]}
    for arguments, states in ((["--check"], 0), ([], 1), (["--check"], 1)):
        run = ansible.play(play=play, arguments=arguments)
        assert run.returncode == 0, run.output
        assert len(list(checkout.glob("terraform.tfstate"))) == states
    assert '"value": 7' in (checkout / "terraform.tfstate").read_text()
    assert plan.read_bytes() == reviewed
