---
- name: Create Terraformer's objects, with an empty state
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Create each
      ansible.builtin.include_tasks: tasks/request.yml
      loop_control:
        loop_var: request
        label: "{{ request.body.metadata.name }}"
      loop:
        - method: POST
          path: namespaces
          body: {metadata: {name: "{{ terraformer_namespace }}"}}
        - method: POST
          path: "{{ objects }}/configmaps"
          body:
            metadata: {name: web.infra.tf-config}
            data: {main.tf: "{{ network }}", variables.tf: "{{ lookup('ansible.builtin.file', 'variables.tf') }}"}
        - method: POST
          path: "{{ objects }}/configmaps"
          body:
            metadata: {name: web.infra.tf-state, finalizers: [gardener.cloud/terraformer]}
            data: {terraform.tfstate: ""}
        - method: POST
          path: "{{ objects }}/secrets"
          body:
            metadata: {name: web.infra.tf-vars}
            stringData:
              terraform.tfvars: |
                ACCESS_KEY_ID     = "any-access-key"
                SECRET_ACCESS_KEY = "any-secret-key"
