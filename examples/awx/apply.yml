---
# AWX offers only the playbooks in a project, and some versions know this keyword only by its short name.
- name: Run the collection's apply playbook
  import_playbook: plumbline.terraform.apply # noqa: fqcn[action-core]
