# Copyright (c) The plumbline.terraform maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
attributes:
  check_mode:
    description: Reports what it would change, and changes no infrastructure, state, workspace or source file.
    support: full
  action_group:
    description: Takes C(module_defaults) from C(group/plumbline.terraform.terraform).
    support: full
    membership: [plumbline.terraform.terraform]
"""

    DIFF = r"""
options: {}
attributes:
  diff_mode:
    description: Shows what changes, with secrets masked.
    support: full
"""
