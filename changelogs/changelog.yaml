---
ancestor: null
releases:
  1.0.0:
    changes:
      release_summary: The first release.
    fragments:
      - 1.0.0.yml
    modules:
      - description: Carry a saved plan from one job of a workflow to the next
        name: plan_stash
        namespace: ''
      - description: Plan, approve and apply or destroy a Terraform project
        name: terraform
        namespace: ''
      - description: Make a Terraform project from Gardener's ConfigMaps
        name: terraform_checkout
        namespace: ''
      - description: Write Terraform configuration or variables from data
        name: terraform_config
        namespace: ''
      - description: Import existing objects into a Terraform state, all or none
        name: terraform_import
        namespace: ''
      - description: Read a Terraform project's outputs
        name: terraform_output
        namespace: ''
      - description: Preview what Terraform would change
        name: terraform_plan
        namespace: ''
      - description: Write provider blocks, version pins and a backend into many projects
        name: terraform_providers
        namespace: ''
      - description: Store a checkout's Terraform state in its ConfigMap
        name: terraform_push
        namespace: ''
      - description: Apply or destroy many Terraform root modules in dependency order
        name: terraform_stack
        namespace: ''
      - description: Move, remove, restore or unlock in a Terraform state
        name: terraform_state
        namespace: ''
      - description: List what a Terraform state holds, with secrets masked
        name: terraform_state_info
        namespace: ''
      - description: Upgrade a project from Terraform 0.11 or later, with nothing
          recreated
        name: terraform_upgrade
        namespace: ''
      - description: Create and delete Terraform workspaces
        name: terraform_workspace
        namespace: ''
    objects:
      role:
        - description: Check out a Git repository and apply its Terraform project
          name: git_plan
          namespace: null
        - description: Add the hosts in a Terraform output to the inventory
          name: inventory_from_outputs
          namespace: null
        - description: Apply, import or destroy a project that is kept in Gardener's
            ConfigMaps
          name: terraformer
          namespace: null
    plugins:
      filter:
        - description: Mark text as a Terraform expression
          name: expr
          namespace: null
        - description: Make a valid Terraform name from any text
          name: identifier
          namespace: null
        - description: Say how a plan differs from the one that was approved
          name: plan_differences
          namespace: null
        - description: Render a plan as Markdown
          name: plan_markdown
          namespace: null
        - description: Reduce a plan to what may be published as an artifact
          name: plan_summary
          namespace: null
      inventory:
        - description: Read the hosts and groups that a Terraform project declares
          name: terraform_provider
          namespace: null
        - description: Make a host of each machine in a Terraform state
          name: terraform_state
          namespace: null
      lookup:
        - description: Read a Terraform project's outputs
          name: tf_output
          namespace: null
    release_date: '2027-01-02'
