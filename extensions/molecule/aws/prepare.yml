---
- name: Preview a project that was never initialised
  hosts: localhost
  gather_facts: false
  module_defaults:
    group/plumbline.terraform.terraform: "{{ shop }}"
  tasks:
    - name: Copy the project
      ansible.builtin.copy:
        src: project/
        dest: "{{ project }}"
        mode: "0644"
        directory_mode: "0755"

    - name: Declare the backend
      ansible.builtin.copy:
        content: |
          terraform {
            backend "s3" {}
          }
        dest: "{{ project }}/backend.tf"
        mode: "0644"

    - name: Preview
      plumbline.terraform.terraform:
      check_mode: true
      diff: true
      register: preview

    - name: Everything is still to be created
      ansible.builtin.assert:
        that:
          - preview is changed
          - preview.plan.summary.create == 30
          - preview.outputs == {}
          - "'module.network.aws_subnet.private[1] will be created' in preview.stdout"
