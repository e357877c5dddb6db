---
- name: Use the project with Terraform 1.15
  hosts: localhost
  gather_facts: false
  module_defaults:
    group/plumbline.terraform.terraform: "{{ cluster }}"
  tasks:
    - name: Check that nothing changes
      ansible.builtin.import_tasks: tasks/unchanged.yml
      vars:
        binary: "{{ scenario.binaries['1.15'] }}"
