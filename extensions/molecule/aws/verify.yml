---
- name: Preview the destruction
  hosts: localhost
  gather_facts: false
  module_defaults:
    group/plumbline.terraform.terraform: "{{ shop }}"
  tasks:
    - name: Preview
      plumbline.terraform.terraform:
        state: absent
      check_mode: true
      register: preview

    - name: Everything would go, and is still there
      ansible.builtin.assert:
        that:
          - preview.plan.summary.delete == 30
          - preview.outputs.vpc_id.value is match('vpc-')
