---
# AWX offers only the playbooks in a project, and some versions know this keyword only by its short name.
- name: Run the collection's drift playbook
  import_playbook: plumbline.terraform.drift # noqa: fqcn[action-core]
