---
- name: Import, import again, and apply
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Import what the ConfigMap lists
      ansible.builtin.include_role:
        name: plumbline.terraform.terraformer
      vars:
        terraformer_command: import

    - name: Read the ConfigMap
      ansible.builtin.include_tasks: tasks/request.yml
      vars:
        request: {path: "{{ objects }}/configmaps/web.infra.tf-config"}

    - name: The role is stored, and the list is gone
      ansible.builtin.assert:
        that:
          - terraformer_result.converged
          - terraformer_push.resources.added == ['aws_iam_role.nodes']
          - "'imports' not in response.json.data"

    - name: Import it again
      ansible.builtin.include_role:
        name: plumbline.terraform.terraformer
      vars:
        terraformer_command: import
        terraformer_imports: aws_iam_role.nodes shoot-nodes

    - name: Nothing differs
      ansible.builtin.assert:
        that:
          - terraformer_result is not changed
          - terraformer_push is not changed

    - name: Apply
      ansible.builtin.include_role:
        name: plumbline.terraform.terraformer

    - name: Nothing is left to do
      ansible.builtin.assert:
        that: terraformer_result is not changed
