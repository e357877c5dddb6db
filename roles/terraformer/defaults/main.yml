---
terraformer_command: apply
terraformer_auto: true
terraformer_allow_other_version: false
