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
