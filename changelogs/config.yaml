---
title: plumbline.terraform
changelog_nice_yaml: true
changes_file: changelog.yaml
changes_format: combined
keep_fragments: false
notesdir: fragments
output:
  - file: CHANGELOG.md
    format: md
prelude_section_name: release_summary
prelude_section_title: Release Summary
sanitize_changelog: true
sections:
  - [breaking_changes, Breaking Changes and Upgrade Steps]
  - [minor_changes, Changes]
  - [security_fixes, Security Fixes]
  - [bugfixes, Bug Fixes]
trivial_section_name: trivial
use_fqcn: true
