"""Run a scenario of extensions/molecule against servers that the test started."""

from .programs import ROOT, TARGET_PYTHON, VENV_BIN


def run_scenario(ansible, name, variables=None):
    """The scenario finds a directory to work in under SCENARIO_WORK, and `variables` in its environment too."""
    environment = {
        "SCENARIO_WORK": str(ansible.directory),
        "ANSIBLE_PYTHON_INTERPRETER": TARGET_PYTHON,
        "NO_COLOR": "1",
        "MOLECULE_GLOB": "extensions/molecule/*/molecule.yml",
        **(variables or {}),
    }
    finished = ansible.run(VENV_BIN / "molecule", "test", "--scenario-name", name, cwd=ROOT, env=environment)
    assert finished.returncode == 0, finished.stdout[-12000:]
    return finished.stdout
