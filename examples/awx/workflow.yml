---
# Set CONTROLLER_HOST and CONTROLLER_OAUTH_TOKEN, adjust the variables, and run: ansible-playbook workflow.yml
- name: Define the plan, approve and apply workflow in AWX
  hosts: localhost
  gather_facts: false
  vars:
    organization: Default
    # These exist already. The project holds the Terraform code, and plan.yml, apply.yml and drift.yml from here.
    project: Infrastructure
    inventory: Localhost
    credentials: [Terraform backend, Cloud]
    image: registry.example.org/terraform-ee:latest
    workflow: Terraform with approval
    terraform:
      project_path: infra
  tasks:
    - name: Register the execution environment
      awx.awx.execution_environment:
        name: Terraform
        image: "{{ image }}"
        organization: "{{ organization }}"

    - name: Define a job template for each playbook
      awx.awx.job_template:
        name: Terraform {{ item }}
        playbook: "{{ item }}.yml"
        job_type: run
        organization: "{{ organization }}"
        project: "{{ project }}"
        inventory: "{{ inventory }}"
        credentials: "{{ credentials }}"
        execution_environment: Terraform
        extra_vars:
          terraform: "{{ terraform }}"
      loop: [plan, apply, drift]

    - name: Define the workflow
      awx.awx.workflow_job_template:
        name: "{{ workflow }}"
        organization: "{{ organization }}"
        allow_simultaneous: false

    # Last node first, so that each can name the one that follows it.
    - name: Add the apply node
      awx.awx.workflow_job_template_node:
        workflow_job_template: "{{ workflow }}"
        organization: "{{ organization }}"
        identifier: apply
        unified_job_template: Terraform apply
        lookup_organization: "{{ organization }}"

    - name: Add the approval node
      awx.awx.workflow_job_template_node:
        workflow_job_template: "{{ workflow }}"
        organization: "{{ organization }}"
        identifier: approve
        approval_node:
          name: Apply this Terraform plan?
          description: Read the output of this workflow's plan job. Only that plan will be applied.
          timeout: 86400
        success_nodes: [apply]

    - name: Add the plan node
      awx.awx.workflow_job_template_node:
        workflow_job_template: "{{ workflow }}"
        organization: "{{ organization }}"
        identifier: plan
        unified_job_template: Terraform plan
        lookup_organization: "{{ organization }}"
        success_nodes: [approve]
