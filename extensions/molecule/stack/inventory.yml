---
# Each environment is a host, so that both run at the same time from one checkout.
all:
  hosts:
    staging:
    production:
  vars:
    ansible_connection: local
    checkout: "{{ lookup('ansible.builtin.env', 'SCENARIO_WORK') }}/infra"
    stack:
      variables: {env: "{{ inventory_hostname }}", zones: "{{ zones | default(['us-east-1a']) }}"}
      backend_config:
        bucket: "{{ lookup('ansible.builtin.env', 'SCENARIO_BUCKET') }}"
        key: "{{ inventory_hostname }}/terraform.tfstate"
      providers:
        aws: {source: hashicorp/aws, version: "~> 6.0"}
      units:
        network: {project_path: "{{ checkout }}/network"}
        database: {project_path: "{{ checkout }}/database", inputs: {subnet_ids: network.subnet_ids}}
        app: {project_path: "{{ checkout }}/app", inputs: {database: database.name}, depends_on: [network]}
    statuses: "{{ infra.units.values() | map(attribute='status') | list }}"
