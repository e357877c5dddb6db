"""What differs when ansible-runner runs the playbook, as it does in AWX."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any


def in_runner_job() -> bool:
    return bool(os.environ.get("AWX_ISOLATED_DATA_DIR"))


def job_settings() -> dict[str, Any]:
    """Which files vanish with the job. Its artifacts are in PRIVATE_DATA_DIR/artifacts/IDENT."""
    if not in_runner_job():
        return {}
    artifacts = Path(os.environ["AWX_ISOLATED_DATA_DIR"])
    directory = artifacts.parents[1] if artifacts.parent.name == "artifacts" else artifacts
    # Only AWX sets JOB_ID, and it runs every job in a container of its own.
    return {"job_directory": str(directory), "job_has_container": "JOB_ID" in os.environ}
