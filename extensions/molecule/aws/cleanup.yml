---
- name: Destroy
  hosts: localhost
  gather_facts: false
  module_defaults:
    group/plumbline.terraform.terraform: "{{ shop }}"
  tasks:
    - name: Destroy
      plumbline.terraform.terraform:
        state: absent
      register: destroyed

    - name: Everything went
      ansible.builtin.assert:
        that: destroyed.plan.summary.delete == 30
