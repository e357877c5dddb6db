---
install_product: terraform
install_dir: /opt
install_link: ""
install_base_url: ""
install_key: ""
install_key_fingerprint: ""
install_gpg: gpg
