---
# A module would start a relative path at the playbook's directory, which is inside this collection.
terraform_project_path: "{{ ['.' | realpath, terraform.project_path | expanduser] | path_join }}"
