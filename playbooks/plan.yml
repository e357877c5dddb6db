---
- name: Plan, and publish what is to be approved
  hosts: localhost
  connection: local
  gather_facts: false
  vars_files: [vars/project.yml]
  tasks:
    - name: Check the options
      ansible.builtin.import_tasks: tasks/check_options.yml

    - name: Plan
      plumbline.terraform.terraform:
        project_path: "{{ terraform_project_path }}"
        auto: false
      module_defaults:
        plumbline.terraform.terraform: "{{ terraform }}"
      check_mode: true
      diff: true
      register: terraform_planned

    - name: Publish the digest and a summary
      ansible.builtin.set_stats:
        aggregate: false
        data:
          terraform_plan_digest: "{{ terraform_planned.plan.digest }}"
          terraform_plan_summary: "{{ terraform_planned | plumbline.terraform.plan_summary }}"

    - name: Say what is to be approved
      ansible.builtin.debug:
        msg: "{{ terraform_planned.msg }} Digest: {{ terraform_planned.plan.digest }}"
