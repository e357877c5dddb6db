---
all:
  hosts:
    localhost:
      ansible_connection: local
      terraformer_namespace: shoot--scenario
      terraformer_name: web.infra
      objects: namespaces/{{ terraformer_namespace }}
      network: "{{ lookup('ansible.builtin.file', 'network.tf') }}"
      nodes: "{{ lookup('ansible.builtin.file', 'nodes.tf') }}"
      assume_role_policy:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: ec2.amazonaws.com}}]
