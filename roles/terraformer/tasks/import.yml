---
- name: Import
  plumbline.terraform.terraform_import:
    project_path: "{{ terraformer_checkout.project_path }}"
    imports: "{{ terraformer_imports | default(omit) }}"
  register: terraformer_result
