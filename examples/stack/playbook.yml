---
- name: Run one environment, as in `ansible-playbook playbook.yml -e env=staging -e bucket=my-state`
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Network, database and app
      plumbline.terraform.terraform_stack:
        state: "{{ state | default('present') }}"
        variables: {env: "{{ env }}", zones: "{{ zones | default(['us-east-1a']) }}"}
        backend_config: {bucket: "{{ bucket }}", key: "{{ env }}/{unit}.tfstate"}
        providers:
          aws: {source: hashicorp/aws, version: "~> 6.0"}
        units:
          network:
            project_path: infra/network
          database:
            project_path: infra/database
            inputs: {subnet_ids: network.subnet_ids}
          app:
            project_path: infra/app
            inputs: {database: database.name}
      register: infra
