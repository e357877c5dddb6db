--- # noqa: schema[execution-environment]
# This is a collection's list of requirements, which ansible-lint takes for the definition of an image.
dependencies:
  python: meta/ee-requirements.txt
  system: meta/ee-bindep.txt
