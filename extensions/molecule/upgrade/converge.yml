---
- name: Upgrade
  hosts: localhost
  gather_facts: false
  module_defaults:
    group/plumbline.terraform.terraform: "{{ cluster }}"
  tasks:
    - name: Upgrade Terraform and the provider
      plumbline.terraform.terraform_upgrade:
        to: "1.15"
        binaries: "{{ scenario.binaries.values() | list }}"
        plugin_paths: ["{{ scenario.old_providers }}", "{{ scenario.mirror }}"]
        providers:
          aws: "~> 6.0"
      register: upgrade

    - name: Every plan was empty
      ansible.builtin.assert:
        that:
          - upgrade.steps | map(attribute='plan') | unique == ['empty']
          - upgrade.steps[0].providers.aws == '2.70.0'
          - upgrade.steps[-1].providers.aws is match('6\.')
          - ('aws_route.0-0-0-0--0' in upgrade.renamed) == (scenario.start == '0.11')
      when: upgrade is changed  # noqa: no-handler
