---
argument_specs:
  main:
    short_description: Install verified releases of Terraform or OpenTofu, side by side
    description:
      - Downloads each release, checks the signature on its checksums and then the checksum of its archive, and installs it
        as C(DIR/PRODUCT/VERSION/BINARY). A download that fails a check is refused, and nothing of it is installed.
      - Sets the fact C(install_binaries) to the paths, in the order of O(install_version).
      - The host needs C(gpg) and C(unzip).
    options:
      install_version:
        description: A full version such as V(1.15.5), or a list of them.
        type: raw
        required: true
      install_product:
        description: What to install.
        type: str
        choices: [terraform, opentofu]
        default: terraform
      install_dir:
        description: The directory under which each product gets its own.
        type: str
        default: /opt
      install_link:
        description: A symbolic link to point at the last of O(install_version), such as V(/usr/local/bin/terraform).
        type: str
        default: ""
      install_base_url:
        description:
          - A mirror to download from, laid out like the vendor's own site.
          - It takes the place of C(https://releases.hashicorp.com) or C(https://github.com/opentofu/opentofu/releases/download).
        type: str
        default: ""
      install_key:
        description: The public signing key, as a URL or as a file on the controller. By default the vendor's URL for it.
        type: str
        default: ""
      install_key_fingerprint:
        description: The fingerprint of the only primary key whose signature counts. By default the vendor's.
        type: str
        default: ""
      install_gpg:
        description: The C(gpg) program on the host.
        type: str
        default: gpg
