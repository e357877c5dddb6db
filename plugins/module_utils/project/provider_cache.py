"""Share downloaded providers between projects."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..cli.runner import TerraformRunner
from ..system.locks import locked
from .options import ProjectOptions


@contextmanager
def provider_cache(runner: TerraformRunner, options: ProjectOptions) -> Iterator[dict[str, str]]:
    """The environment for one `init`. Terraform's cache is not safe for two writers, so they take turns."""
    chosen = os.environ.get("TF_PLUGIN_CACHE_DIR")
    if not chosen or not options.path(chosen).is_dir():
        yield {}
        return
    with locked(runner.session, Path(options.path(chosen), ".plumbline.lock"), "another task's init"):
        yield {}
