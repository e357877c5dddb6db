---
- name: Destroy
  hosts: all
  gather_facts: false
  module_defaults:
    plumbline.terraform.terraform_stack: "{{ stack }}"
  tasks:
    - name: Destroy
      plumbline.terraform.terraform_stack:  # noqa: args[module]
        state: absent
      register: infra

    - name: Every unit went
      ansible.builtin.assert:
        that: statuses == ['changed', 'changed', 'changed']
