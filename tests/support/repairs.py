"""Projects with resources that can be imported without a cloud."""

import json

UUIDS = [f"aabbccdd-eeff-0011-2233-44556677889{digit}" for digit in range(4)]
# The provider imports one of these by "RESULT,MIN,MAX", and stores it under the ID "RESULT".
NUMBERS = """
    resource "random_integer" "n" {
      for_each = toset(["a b", "c", "d"])
      min      = 1
      max      = 9
    }
    resource "random_uuid" "u" {}
"""


def with_backend(kind, text):
    return {"main.tf": text, "backend.tf": f'terraform {{\n  backend "{kind}" {{}}\n}}\n'}


def ids_in(text):
    """The ID of each object in a state, by the resource's name and key."""
    return {
        (resource["name"], instance.get("index_key")): instance["attributes"]["id"]
        for resource in json.loads(text)["resources"]
        for instance in resource["instances"]
    }
