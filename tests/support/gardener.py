"""A project in Terraformer's objects, on a real API server."""

import base64
import json
import secrets
import ssl
import sys
import urllib.request

# The modules' usual Python here has no Kubernetes client.
HOSTS = {"localhost": {"ansible_python_interpreter": sys.executable}}
FINALIZER = "gardener.cloud/terraformer"


class Shoot:
    def __init__(self, server, files, variables="", state="", namespace=None):
        """With `state` None, its ConfigMap is missing."""
        self.server = server
        self.namespace = namespace or f"shoot--{secrets.token_hex(4)}"
        self.options = {"namespace": self.namespace, "name": "web.infra", "kubeconfig": server.kubeconfig}
        self._send("POST", "/api/v1/namespaces", {"metadata": {"name": self.namespace}})
        self.create("configmaps", "web.infra.tf-config", data=files)
        encoded = base64.b64encode(variables.encode()).decode()
        self.create("secrets", "web.infra.tf-vars", data={"terraform.tfvars": encoded})
        if state is not None:
            metadata = {"labels": {"team": "web"}, "finalizers": [FINALIZER]}
            self.create("configmaps", "web.infra.tf-state", metadata, data={"terraform.tfstate": state, "note": "kept"})

    def create(self, kind, name, metadata=None, **body):
        return self.send("POST", kind, {"metadata": {"name": name, **(metadata or {})}, **body})

    def get(self, suffix):
        return self.send("GET", f"configmaps/web.infra.{suffix}")

    def set(self, suffix, data):
        return self.send("PATCH", f"configmaps/web.infra.{suffix}", {"data": data})

    @property
    def state(self):
        return self.get("tf-state")["data"]["terraform.tfstate"]

    def start_pod(self, name, labels=None, command=("/terraformer",)):
        container = {"name": "terraform", "image": "terraformer", "command": list(command)}
        self.create("pods", name, {"labels": labels or {}}, spec={"containers": [container]})

    def end_pod(self, name):
        self.send("PATCH", f"pods/{name}/status", {"status": {"phase": "Succeeded"}})

    def send(self, method, path, body=None):
        return self._send(method, f"/api/v1/namespaces/{self.namespace}/{path}", body)

    def _send(self, method, path, body):
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self.server.token}", "Content-Type": kind}
        request = urllib.request.Request(
            self.server.url + path, body and json.dumps(body).encode(), headers, method=method
        )
        with urllib.request.urlopen(request, context=ssl.create_default_context(cafile=self.server.ca_file)) as answer:
            return json.load(answer)


def credentials(server):
    """As AWX's Kubernetes credential sets them."""
    return {
        "K8S_AUTH_HOST": server.url,
        "K8S_AUTH_API_KEY": server.token,
        "K8S_AUTH_VERIFY_SSL": "True",
        "K8S_AUTH_SSL_CA_CERT": str(server.ca_file),
    }
