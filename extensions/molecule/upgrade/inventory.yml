---
all:
  hosts:
    localhost:
      ansible_connection: local
      project: "{{ lookup('ansible.builtin.env', 'SCENARIO_WORK') }}/project"
      # start, binaries (by version), old_providers, mirror, endpoint, backend_config, and last: the binary that destroys
      scenario: "{{ lookup('ansible.builtin.env', 'SCENARIO_SETTINGS') | from_json }}"
      cluster:
        project_path: "{{ project }}"
        backend_config: "{{ scenario.backend_config }}"
        variables:
          endpoint: "{{ scenario.endpoint }}"
      identifiers_file: "{{ project }}/../identifiers.json"
