---
- name: Fail half-way on a resource that was made outside Terraform
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Make the role by hand
      ansible.builtin.uri:
        url: "{{ lookup('ansible.builtin.env', 'AWS_ENDPOINT_URL') }}"
        method: POST
        headers:
          # moto reads only the service from this.
          Authorization: AWS4-HMAC-SHA256 Credential=any/20250101/us-east-1/iam/aws4_request, SignedHeaders=host, Signature=0
        body_format: form-urlencoded
        body:
          Action: CreateRole
          Version: "2010-05-08"
          RoleName: shoot-nodes
          AssumeRolePolicyDocument: "{{ assume_role_policy | to_json | string }}"

    - name: Add it and a subnet to the configuration
      ansible.builtin.include_tasks: tasks/request.yml
      vars:
        request:
          method: PATCH
          path: "{{ objects }}/configmaps/web.infra.tf-config"
          body: {data: {main.tf: "{{ network }}\n{{ nodes }}", imports: aws_iam_role.nodes shoot-nodes}}

    - name: Expect a failure
      block:
        - name: Apply
          ansible.builtin.include_role:
            name: plumbline.terraform.terraformer
      rescue:
        - name: Note that the role failed
          ansible.builtin.set_fact:
            role_failed: true

    - name: The subnet is stored all the same, and the message tells what to import
      ansible.builtin.assert:
        that:
          - role_failed
          - terraformer_push.resources.added == ['aws_subnet.nodes']
          - "'plumbline.terraform.terraform_import' in terraformer_result.msg"
          - "'address: \"aws_iam_role.nodes\"' in terraformer_result.msg"
