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
      sensitive: "{{ terraform_output.outputs[mapping_variables.host_list].sensitive }}"
      hosts: >-
        {{ inventory_from_outputs_value | dict2items | map(attribute='value') | list
           if inventory_from_outputs_value is mapping else inventory_from_outputs_value }}
  vars:
    inventory_from_outputs_value: "{{ terraform_output.outputs[mapping_variables.host_list].value }}"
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
# An item is a pair: what one of them found, and one host from that.
- name: Add the hosts
  ansible.builtin.add_host:
    name: "{{ item.1[item.0.mapping.name] }}"
    groups: "{{ item.1[item.0.mapping.get('group', '')] | default(omit, true) }}"
    ansible_host: "{{ item.1[item.0.mapping.get('ip', '')] | default(omit, true) }}"
    ansible_user: "{{ item.1[item.0.mapping.get('user', '')] | default(omit, true) }}"
  loop: "{{ query('ansible.builtin.subelements', inventory_from_outputs_all, 'hosts') }}"
  loop_control:
    label: "{{ item.1[item.0.mapping.name] }}"
  vars:
    inventory_from_outputs_all: >-
      {{ ansible_play_batch | map('extract', hostvars) | selectattr('inventory_from_outputs_found', 'defined')
         | map(attribute='inventory_from_outputs_found') | unique | list }}
  no_log: "{{ item.0.sensitive | default(false) }}"
