---
- name: Preview, apply, apply again and destroy
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  module_defaults:
    group/plumbline.terraform.terraform:
      project_path: "{{ playbook_dir }}/project"
      variables:
        servers:
          web: {size: small}
          database: {size: large}
  tasks:
    - name: Preview
      plumbline.terraform.terraform_plan:
      register: preview

    - name: Apply what was previewed, and nothing else
      plumbline.terraform.terraform:
        approved: "{{ preview.plan.digest }}"
      diff: false
      register: applied

    - name: Use an output
      ansible.builtin.debug:
        var: applied.outputs.sizes.value

    - name: Apply again, which changes nothing
      plumbline.terraform.terraform:

    - name: Destroy
      plumbline.terraform.terraform:
        state: absent
