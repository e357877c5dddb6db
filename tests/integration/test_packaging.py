"""The collection works once installed, away from this checkout."""

import shutil
import subprocess
import tarfile

import pytest
from support.programs import DEV, ROOT, VENV_BIN


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository with the files of this checkout, committed or not."""
    directory = tmp_path_factory.mktemp("source")
    listed = subprocess.run(
        ["git", "ls-files", "-coz", "--exclude-standard"], cwd=ROOT, capture_output=True, text=True, check=True
    )
    for name in listed.stdout.split("\0"):
        if (ROOT / name).is_file():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, directory / name)
    for arguments in ("init -q", "add .", "-c user.name=test -c user.email=test@example.org commit -qm all"):
        subprocess.run(["git", *arguments.split()], cwd=directory, check=True)
    return directory


def succeed(ansible, *command, **settings):
    finished = ansible.run(*command, **settings)
    assert finished.returncode == 0, finished.stdout
    return finished.stdout


def build(ansible, source):
    succeed(ansible, VENV_BIN / "ansible-galaxy", "collection", "build", source, "--output-path", ansible.directory)
    return next(ansible.directory.glob("plumbline-terraform-*.tar.gz"))


@pytest.mark.parametrize("way", ["tarball", "git"])
def test_the_demo_runs_from_an_installed_collection(ansible, source, environment, way):
    del environment["ANSIBLE_COLLECTIONS_PATH"]
    origin = build(ansible, source) if way == "tarball" else f"git+file://{source}"
    succeed(ansible, VENV_BIN / "ansible-galaxy", "collection", "install", origin)
    installed = ansible.directory.parent / "home/.ansible/collections/ansible_collections/plumbline/terraform"
    demo = shutil.copytree(installed / "examples/demo", ansible.directory / "demo")

    output = succeed(ansible, VENV_BIN / "ansible-playbook", "-i", "localhost,", "--diff", demo / "playbook.yml")
    assert 'terraform_data.server["web"] will be created' in output
    assert "ok=5    changed=3" in output


def test_galaxy_accepts_the_tarball(ansible, source):
    tarball = build(ansible, source)
    with tarfile.open(tarball) as archive:
        assert not [name for name in archive.getnames() if name.startswith((".", "tests", "tools"))]
    importer = DEV / "venvs/importer/bin"
    # `make lint` runs ansible-lint; here it would want a network.
    (ansible.directory / "importer.cfg").write_text("[galaxy-importer]\nRUN_ANSIBLE_LINT = False\n")
    environment = {
        "PATH": f"{importer}:/usr/bin:/bin",
        "GALAXY_IMPORTER_CONFIG": str(ansible.directory / "importer.cfg"),
    }
    output = succeed(ansible, importer / "python", "-m", "galaxy_importer.main", tarball, env=environment)
    assert "completed successfully" in output
    assert "ERROR" not in output and "WARNING" not in output, output
