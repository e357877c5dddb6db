---
- name: Move on to OpenTofu
  hosts: localhost
  gather_facts: false
  module_defaults:
    group/plumbline.terraform.terraform: "{{ cluster }}"
  tasks:
    - name: Move where the scenario ends there
      when: scenario.last == 'tofu'
      block:
        - name: Upgrade
          plumbline.terraform.terraform_upgrade:
            to: opentofu
            binaries: ["{{ scenario.binaries.tofu }}"]
          register: moved
          failed_when: moved is failed or moved is not changed

        - name: Check that nothing changes
          ansible.builtin.import_tasks: tasks/unchanged.yml
          vars:
            binary: "{{ moved.binary_path }}"
