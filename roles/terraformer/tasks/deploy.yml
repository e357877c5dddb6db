---
- name: Apply or destroy
  plumbline.terraform.terraform:
    project_path: "{{ terraformer_checkout.project_path }}"
    state: "{{ 'absent' if terraformer_command == 'destroy' else 'present' }}"
    auto: "{{ terraformer_auto }}"
    protect: "{{ terraformer_protect | default(omit) }}"
    # The next task stores it in the cluster.
    allow_local_state: true
  register: terraformer_result
