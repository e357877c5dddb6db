---
# Run by tests/integration/test_gardener.py, which starts the servers and sets the environment.
prerun: false
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/inventory.yml
scenario:
  test_sequence: [prepare, converge, side_effect, verify, cleanup]
