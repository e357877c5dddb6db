---
- name: Look for the binary of {{ __install_release }}
  ansible.builtin.stat:
    path: "{{ __install_binary }}"
    checksum_algorithm: sha256
  register: __install_found

- name: Read the checksum that it had when it was verified
  ansible.builtin.slurp:
    src: "{{ __install_receipt }}"
  register: __install_noted
  failed_when: false
  when: __install_found.stat.exists

- name: Install it unless it is there and intact
  when: >-
    not (__install_found.stat.executable | default(false))
    or __install_found.stat.checksum | default('none') != __install_noted.content | default('') | b64decode | trim
  block:
    - name: Say that it would be installed
      ansible.builtin.debug:
        msg: "{{ __install_binary }} would be installed."
      changed_when: true
      when: ansible_check_mode

    - name: Download, verify and install it
      ansible.builtin.include_tasks: download.yml
      when: not ansible_check_mode

- name: Find its full path
  ansible.builtin.stat:
    path: "{{ __install_binary }}"
    get_checksum: false
  register: __install_placed

- name: Note its path
  ansible.builtin.set_fact:
    install_binaries: "{{ install_binaries + [__install_placed.stat.path | default(__install_binary)] }}"
