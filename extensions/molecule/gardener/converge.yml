---
- name: Apply
  hosts: localhost
  gather_facts: false
  roles:
    - plumbline.terraform.terraformer
  tasks:
    - name: The network is made and stored
      ansible.builtin.assert:
        that:
          - terraformer_result.plan.summary.create == 1
          - terraformer_push.resources.added == ['aws_vpc.shoot']
