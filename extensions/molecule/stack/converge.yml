---
- name: Apply
  hosts: all
  gather_facts: false
  module_defaults:
    plumbline.terraform.terraform_stack: "{{ stack }}"
  tasks:
    - name: Apply
      plumbline.terraform.terraform_stack:  # noqa: args[module]
      register: infra

    - name: Each environment got its own values
      ansible.builtin.assert:
        that: infra.units.app.outputs.database.value == inventory_hostname ~ '-1-zones'
