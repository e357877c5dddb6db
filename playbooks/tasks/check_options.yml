---
- name: Require the options
  ansible.builtin.fail:
    msg: >-
      Set the variable terraform to a dictionary of the options of plumbline.terraform.terraform, with project_path,
      with state present or absent, and with no plan_file.
  when: >-
    terraform is not defined or terraform is not mapping or not terraform.project_path | default('')
    or terraform.state | default('present') not in ['present', 'absent'] or 'plan_file' in terraform
