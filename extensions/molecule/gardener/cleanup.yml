---
- name: Destroy
  hosts: localhost
  gather_facts: false
  roles:
    - role: plumbline.terraform.terraformer
      terraformer_command: destroy
  tasks:
    - name: Everything went
      ansible.builtin.assert:
        that: terraformer_push.resources.removed == ['aws_iam_role.nodes', 'aws_subnet.nodes', 'aws_vpc.shoot']
