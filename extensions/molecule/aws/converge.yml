---
- name: Apply
  hosts: localhost
  gather_facts: false
  module_defaults:
    group/plumbline.terraform.terraform: "{{ shop }}"
  tasks:
    - name: Apply
      plumbline.terraform.terraform:
      register: applied

    - name: The outputs are real
      ansible.builtin.assert:
        that:
          - applied.outputs.vpc_id.value is match('vpc-')
          - applied.outputs.topics.value | length == 3
