---
- name: Check the versions and the fingerprint
  ansible.builtin.assert:
    that:
      - __install_versions | length > 0
      - __install_versions | reject('match', '[0-9]+[.][0-9]+[.][0-9]+(-[0-9A-Za-z.]+)?$') | list | length == 0
      - __install_fingerprint is match('([0-9A-F]{40}|[0-9A-F]{64})$')
    fail_msg: install_version takes full versions such as 1.15.5, and install_key_fingerprint a whole fingerprint.
    quiet: true

- name: Forget the paths of an earlier run
  ansible.builtin.set_fact:
    install_binaries: []

- name: Install each release
  ansible.builtin.include_tasks: release.yml
  loop: "{{ __install_versions }}"
  loop_control:
    loop_var: __install_release

- name: Link to the last one
  when: install_link | length > 0
  block:
    - name: Look at what is in the link's place
      ansible.builtin.stat:
        path: "{{ install_link }}"
        get_checksum: false
      register: __install_linked

    - name: Leave a real file alone
      ansible.builtin.assert:
        that: not __install_linked.stat.exists or __install_linked.stat.islnk
        fail_msg: "{{ install_link }} exists and is not a link. Move it away, or choose another install_link."
        quiet: true

    - name: Make the link
      ansible.builtin.file:
        path: "{{ install_link }}"
        src: "{{ install_binaries[-1] }}"
        state: link
        follow: false
        # In check mode its target may not be there yet.
        force: "{{ ansible_check_mode }}"
