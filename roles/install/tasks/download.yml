---
- name: Find the platform
  ansible.builtin.command:
    argv: [uname, -sm]
  register: __install_uname
  changed_when: false

- name: Make a private directory
  ansible.builtin.tempfile:
    state: directory
  register: __install_work
  changed_when: false

- name: Install from it
  block:
    - name: Get the signed checksums
      ansible.builtin.import_tasks: checksums.yml

    - name: Download the archive and compare its checksum
      ansible.builtin.get_url:
        url: "{{ __install_url }}/{{ __install_archive }}"
        dest: "{{ __install_work.path }}/archive.zip"
        checksum: "sha256:{{ __install_checksums[0] }}"
        mode: "0600"
        timeout: 60
      changed_when: false

    - name: Unpack the binary
      ansible.builtin.unarchive:
        src: "{{ __install_work.path }}/archive.zip"
        dest: "{{ __install_work.path }}"
        include: ["{{ __install_vendor.binary }}"]
        remote_src: true
      changed_when: false

    - name: Take its checksum
      ansible.builtin.stat:
        path: "{{ __install_work.path }}/{{ __install_vendor.binary }}"
        checksum_algorithm: sha256
      register: __install_unpacked

    - name: Make its directory
      ansible.builtin.file:
        path: "{{ __install_home }}"
        state: directory
        mode: "0755"

    - name: Put it in place
      ansible.builtin.copy:
        src: "{{ __install_unpacked.stat.path }}"
        dest: "{{ __install_binary }}"
        remote_src: true
        mode: "0755"

    - name: Note that it was verified
      ansible.builtin.copy:
        content: "{{ __install_unpacked.stat.checksum }}\n"
        dest: "{{ __install_receipt }}"
        mode: "0644"
  always:
    - name: Remove the private directory
      ansible.builtin.file:
        path: "{{ __install_work.path }}"
        state: absent
      changed_when: false
