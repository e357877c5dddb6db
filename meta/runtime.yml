---
requires_ansible: ">=2.18.0"
action_groups:
  terraform:
    - plan_stash
    - terraform
    - terraform_checkout
    - terraform_config
    - terraform_import
    - terraform_output
    - terraform_plan
    - terraform_providers
    - terraform_push
    - terraform_stack
    - terraform_state
    - terraform_state_info
    - terraform_upgrade
    - terraform_workspace
plugin_routing:
  modules:
    plan_stash:
      action_plugin: plumbline.terraform.attended
    terraform:
      action_plugin: plumbline.terraform.attended
    terraform_checkout:
      action_plugin: plumbline.terraform.attended
    terraform_config:
      action_plugin: plumbline.terraform.generating
    terraform_import:
      action_plugin: plumbline.terraform.attended
    terraform_output:
      action_plugin: plumbline.terraform.attended
    terraform_plan:
      action_plugin: plumbline.terraform.attended
    terraform_providers:
      action_plugin: plumbline.terraform.generating
    terraform_push:
      action_plugin: plumbline.terraform.attended
    terraform_stack:
      action_plugin: plumbline.terraform.attended
    terraform_state:
      action_plugin: plumbline.terraform.attended
    terraform_state_info:
      action_plugin: plumbline.terraform.attended
    terraform_upgrade:
      action_plugin: plumbline.terraform.attended
    terraform_workspace:
      action_plugin: plumbline.terraform.attended
