---
- name: Read the outputs # noqa: var-naming[no-role-prefix]
  plumbline.terraform.terraform_output:
    project_path: "{{ project_path | default(omit) }}"
    state_file: "{{ state_file | default(omit) }}"
    workspace: "{{ workspace | default(omit) }}"
    backend_config: "{{ backend_config | default(omit) }}"
    backend_config_files: "{{ backend_config_files | default(omit) }}"
    binary_path: "{{ binary_path | default(omit) }}"
    required_version: "{{ required_version | default(omit) }}"
    plugin_paths: "{{ plugin_paths | default(omit) }}"
    variables: "{{ variables | default(omit) }}"
    variables_files: "{{ variables_files | default(omit) }}"
    init_reconfigure: "{{ init_reconfigure | default(omit) }}"
  register: terraform_output

- name: Require the output that holds the hosts
  ansible.builtin.fail:
    msg: >-
      The state has no output named {{ mapping_variables.host_list }}.
      It has: {{ terraform_output.outputs | sort | join(', ') or 'none' }}.
  when: mapping_variables.host_list not in terraform_output.outputs

- name: Take the hosts from it
  ansible.builtin.set_fact:
    inventory_from_outputs_found:
      mapping: "{{ mapping_variables }}"
      sensitive: "{{ output.sensitive }}"
      hosts: "{{ output.value | dict2items | map(attribute='value') | list if output.value is mapping else output.value }}"
  vars:
    output: "{{ terraform_output.outputs[mapping_variables.host_list] }}"
  no_log: true

- name: Require the mapped attributes of every host
  ansible.builtin.fail:
    msg: >-
      Not every item of the output {{ mapping_variables.host_list }} is an object with the attribute {{ item.value }}.
      Check mapping_variables.{{ item.key }}.
  loop: "{{ mapping_variables | dict2items | rejectattr('key', 'eq', 'host_list') | list }}"
  when: >-
    inventory_from_outputs_found.hosts | select('mapping') | select('contains', item.value) | list | length
    != inventory_from_outputs_found.hosts | length

# add_host runs once for a whole play, whose hosts may each have read another project.
- name: Add the hosts
  ansible.builtin.add_host:
    name: "{{ host[mapping.name] }}"
    groups: "{{ host[mapping.group] | default(omit, true) if 'group' in mapping else omit }}"
    ansible_host: "{{ host[mapping.ip] | default(omit, true) if 'ip' in mapping else omit }}"
    ansible_user: "{{ host[mapping.user] | default(omit, true) if 'user' in mapping else omit }}"
  vars:
    found: >-
      {{ ansible_play_batch | map('extract', hostvars) | selectattr('inventory_from_outputs_found', 'defined')
         | map(attribute='inventory_from_outputs_found') | unique | list }}
    mapping: "{{ item.0.mapping }}"
    host: "{{ item.1 }}"
  loop: "{{ query('ansible.builtin.subelements', found, 'hosts') }}"
  loop_control:
    label: "{{ host[mapping.name] }}"
  no_log: "{{ item.0.sensitive | default(false) }}"
