---
# Run by tests/integration/test_upgrade_scenario.py, which starts moto and sets the environment.
prerun: false
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/inventory.yml
scenario:
  test_sequence: [prepare, converge, idempotence, verify, side_effect, cleanup]
