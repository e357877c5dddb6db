"""Stop many applies at random moments, across the backends and the ways to stop: `make soak`."""

import argparse
import random
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from support import servers
from support.http_backend import http_backend
from support.playbooks import Ansible
from support.programs import offline_environment
from support.stopping import BACKENDS, STEPS, WAYS, stop_an_apply


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stops", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    dice, faults = random.Random(arguments.seed), 0
    with ExitStack() as stack:

        def directory() -> Path:
            return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="soak-")))

        started = {
            name: stack.enter_context(getattr(servers, name)(directory()))
            for name in ("moto", "postgres", "kubernetes")
        }
        started["http_server"] = stack.enter_context(http_backend())
        ssh_host = stack.enter_context(servers.sshd(directory()))
        for number in range(arguments.stops):
            # Five backends and seven ways have no common factor, so every pair comes up in turn.
            backend, way = list(BACKENDS)[number % len(BACKENDS)], WAYS[number % len(WAYS)]
            home = directory()
            (home / "playbooks").mkdir()
            ansible = Ansible(home / "playbooks", offline_environment(home, directory()))
            settings = started[BACKENDS[backend]].new_backend() if BACKENDS[backend] else {}
            # With no file made yet, the stop falls while Terraform is starting or planning.
            found = stop_an_apply(
                ansible, backend, settings, way, ssh_host, after_files=dice.randrange(4), delay=1.2 * dice.random()
            )
            sound = not (found.lost or found.lock_error or found.leftovers or found.made >= STEPS // 2)
            faults += not sound
            print(number, backend, way, f"{found.made} made", "ok" if sound else found, sep=" | ", flush=True)
    print(f"{arguments.stops - faults} passed, {faults} failed")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
