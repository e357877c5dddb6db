---
argument_specs:
  main:
    short_description: Check out a Git repository and apply its Terraform project
    version_added: 1.0.0
    description:
      - The result of M(plumbline.terraform.terraform) is registered as C(git_plan_result).
      - Check mode previews a fresh plan, and only where the checkout is already up to date.
    options:
      repo_url:
        description: The repository.
        type: str
        required: true
      repo_dir:
        description: Where to check it out.
        type: path
        required: true
      repo_subdir:
        description: The root module's directory inside the repository. By default its top.
        type: str
      version:
        description: The branch, tag or commit. By default the remote's C(HEAD).
        type: str
      plan_file:
        description: A saved plan to apply, relative to the root module. Without it the role plans and applies.
        type: path
      git_options:
        description: Options of M(ansible.builtin.git).
        type: dict
        options:
          accept_hostkey: {type: bool, description: As for the module.}
          accept_newhostkey: {type: bool, description: As for the module.}
          depth: {type: int, description: As for the module.}
          executable: {type: path, description: As for the module.}
          force: {type: bool, description: As for the module.}
          gpg_allowlist: {type: list, elements: str, description: As for the module.}
          gpg_whitelist: {type: list, elements: str, description: The earlier name of C(gpg_allowlist).}
          key_file: {type: path, description: As for the module.}
          remote: {type: str, description: As for the module.}
          separate_git_dir: {type: path, description: As for the module.}
          ssh_opts: {type: str, description: As for the module.}
          track_submodules: {type: bool, description: As for the module.}
          verify_commit: {type: bool, description: As for the module.}
      terraform_options:
        description: Options of M(plumbline.terraform.terraform).
        type: dict
        options:
          approved: {type: str, description: As for the module.}
          auto: {type: bool, description: As for the module.}
          backend_config: {type: dict, description: As for the module.}
          backend_config_files: {type: list, elements: path, description: As for the module.}
          binary_path: {type: path, description: As for the module.}
          check_destroy: {type: bool, description: As for the module.}
          force_init: {type: bool, description: As for the module.}
          lock: {type: bool, description: As for the module.}
          lock_timeout: {type: int, description: As for the module.}
          parallelism: {type: int, description: As for the module.}
          plugin_paths: {type: list, elements: path, description: As for the module.}
          protect: {type: list, elements: str, description: As for the module.}
          state_file: {type: path, description: As for the module.}
          variables: {type: dict, description: As for the module.}
          variables_files: {type: list, elements: path, description: As for the module.}
          workspace: {type: str, description: As for the module.}
