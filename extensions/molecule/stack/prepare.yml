---
- name: Preview environments that do not exist yet
  hosts: all
  gather_facts: false
  module_defaults:
    plumbline.terraform.terraform_stack: "{{ stack }}"
  tasks:
    - name: Copy the projects  # noqa: run-once[task]
      ansible.builtin.copy:
        src: ../../../examples/stack/infra/
        dest: "{{ checkout }}"
        mode: "0644"
        directory_mode: "0755"
      run_once: true

    - name: Write the pins, as a checkout would already have them
      plumbline.terraform.terraform_providers:
        project_paths: "{{ stack.units.values() | map(attribute='project_path') }}"
        providers: "{{ stack.providers }}"

    - name: Preview
      plumbline.terraform.terraform_stack:  # noqa: args[module]
      check_mode: true
      register: infra

    - name: Only the network can be planned
      ansible.builtin.assert:
        that:
          - statuses == ['changed', 'deferred', 'deferred']
          - infra.units.network.plan.summary.create == 2
