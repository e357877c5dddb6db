---
- name: Update
  hosts: localhost
  gather_facts: false
  module_defaults:
    group/plumbline.terraform.terraform: "{{ shop }}"
  tasks:
    - name: Change one value
      plumbline.terraform.terraform:
        variables: {release: "2"}
        check_destroy: true
      register: updated

    - name: Only that changed
      ansible.builtin.assert:
        that:
          - updated is changed
          - "updated.plan.changes == [{'address': 'aws_ssm_parameter.release', 'action': 'update', 'reason': None}]"
