"""Load an inventory file with ansible-inventory."""

import json
from dataclasses import dataclass

import yaml

from .playbooks import Dumper
from .programs import VENV_BIN


@dataclass
class Inventory:
    returncode: int
    # Warnings and errors, on one line.
    said: str
    listing: dict

    @property
    def hosts(self):
        assert self.returncode == 0, self.said
        names = {name for group in self.listing.values() for name in group.get("hosts", ())}
        return {name: self.listing["_meta"]["hostvars"].get(name, {}) for name in sorted(names)}

    def group(self, name):
        return sorted(self.listing[name]["hosts"])

    def refused(self, *words):
        assert self.returncode != 0, self.listing
        assert "Traceback" not in self.said
        for word in words:
            # ansible-core 2.18 wraps its warnings, in the middle of a path too.
            assert "".join(str(word).split()) in "".join(self.said.split()), self.said
        return self


def write_inventory(ansible, plugin="terraform_state", **options):
    path = ansible.directory / "hosts.yml"
    name = plugin if "." in plugin else f"plumbline.terraform.{plugin}"
    path.write_text(yaml.dump({"plugin": name, **options}, Dumper=Dumper, sort_keys=False))
    return path


def load(ansible, path, *arguments, cwd=None):
    output = ansible.directory / "listing.json"
    output.unlink(missing_ok=True)
    strict = {"ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "true", "ANSIBLE_INVENTORY_ENABLED": "auto"}
    command = [VENV_BIN / "ansible-inventory", "-i", path, "--list", "--output", output, *arguments]
    finished = ansible.run(*command, env=strict, cwd=cwd)
    text = output.read_text() if output.exists() else "{}"
    listing = json.loads(text, object_hook=lambda item: item.get("__ansible_unsafe", item))
    return Inventory(finished.returncode, " ".join(finished.stdout.split()), listing)


def inventory(ansible, plugin="terraform_state", **options):
    return load(ansible, write_inventory(ansible, plugin, **options))
