---
all:
  hosts:
    localhost:
      ansible_connection: local
      project: "{{ lookup('ansible.builtin.env', 'SCENARIO_WORK') }}/project"
      shop:
        project_path: "{{ project }}"
        backend_config: "{{ lookup('ansible.builtin.env', 'SCENARIO_BACKEND') | from_json }}"
