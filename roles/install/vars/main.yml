---
__install_vendors:
  terraform:
    binary: terraform
    base_url: https://releases.hashicorp.com
    release_prefix: terraform/
    key: https://www.hashicorp.com/.well-known/pgp-key.txt
    fingerprint: C874011F0AB405110D02105534365D9472D7468F
  opentofu:
    binary: tofu
    base_url: https://github.com/opentofu/opentofu/releases/download
    release_prefix: v
    key: https://get.opentofu.org/opentofu.asc
    fingerprint: E3E6E43D84CB852EADB0051D0C0AF313E5FD9F80
__install_machines: {x86_64: amd64, aarch64: arm64, i386: "386", i686: "386", armv6l: arm, armv7l: arm}

__install_vendor: "{{ __install_vendors[install_product] }}"
__install_versions: "{{ [install_version] | flatten | map('string') | map('regex_replace', '^v', '') | list }}"
__install_key: "{{ install_key or __install_vendor.key }}"
__install_fingerprint: "{{ (install_key_fingerprint or __install_vendor.fingerprint) | replace(' ', '') | upper }}"
__install_gpg: ["{{ install_gpg }}", --homedir, "{{ __install_work.path }}", --batch, --no-autostart, --status-fd, "1"]
__install_system: "{{ __install_uname.stdout | lower | split }}"
__install_platform: "{{ __install_system[0] }}_{{ __install_machines[__install_system[1]] | default(__install_system[1]) }}"

# Of the one release in hand.
__install_home: "{{ install_dir }}/{{ install_product }}/{{ __install_release }}"
__install_binary: "{{ __install_home }}/{{ __install_vendor.binary }}"
__install_receipt: "{{ __install_home }}/.verified-1"
__install_stem: "{{ __install_vendor.binary }}_{{ __install_release }}"
__install_archive: "{{ __install_stem }}_{{ __install_platform }}.zip"
__install_url: >-
  {{ (install_base_url or __install_vendor.base_url).rstrip('/') }}/{{ __install_vendor.release_prefix }}{{ __install_release }}
# Before April 2021 HashiCorp had another key, which the plain .sig of those releases is still made with.
__install_signatures: >-
  {{ ['gpgsig'] if install_product == 'opentofu' else [__install_fingerprint[-8:] ~ '.sig', 'sig'] }}
