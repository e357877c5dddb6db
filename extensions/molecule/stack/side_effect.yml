---
- name: Let a change ripple down one environment
  hosts: staging
  gather_facts: false
  module_defaults:
    plumbline.terraform.terraform_stack: "{{ stack }}"
  tasks:
    - name: Add a zone
      plumbline.terraform.terraform_stack:  # noqa: args[module]
      vars:
        zones: [us-east-1a, us-east-1b]
      register: infra

    - name: Every unit followed
      ansible.builtin.assert:
        that:
          - statuses == ['changed', 'changed', 'changed']
          - infra.units.app.outputs.database.value == 'staging-2-zones'
