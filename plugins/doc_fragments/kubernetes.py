# Copyright (c) The plumbline.terraform maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  kubeconfig:
    description:
      - The kubeconfig file of the cluster. Where this or O(context) is given, only the kubeconfig's credentials are used.
      - By default the server in E(K8S_AUTH_HOST); or else E(K8S_AUTH_KUBECONFIG), E(KUBECONFIG) or C(~/.kube/config);
        or else the service account of the pod that the task runs in.
      - E(K8S_AUTH_API_KEY), E(K8S_AUTH_SSL_CA_CERT), E(K8S_AUTH_CERT_FILE), E(K8S_AUTH_KEY_FILE), E(K8S_AUTH_VERIFY_SSL)
        and E(K8S_AUTH_PROXY) add to those defaults.
    type: path
  context:
    description: The context in the kubeconfig. By default E(K8S_AUTH_CONTEXT), or else the current one.
    type: str
requirements:
  - The Python library C(kubernetes), wherever a ConfigMap is read or written
"""
