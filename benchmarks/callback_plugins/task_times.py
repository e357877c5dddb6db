"""Note how long each task takes, from its start until the next one starts."""

import json
import os
import time
from pathlib import Path

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "task_times"

    def __init__(self):
        super().__init__()
        self.starts = []

    def v2_playbook_on_task_start(self, task, is_conditional):
        self.starts.append((task.name, time.monotonic()))

    def v2_playbook_on_stats(self, stats):
        ends = [*(start for _name, start in self.starts[1:]), time.monotonic()]
        times = [(name, end - start) for (name, start), end in zip(self.starts, ends, strict=False)]
        Path(os.environ["TASK_TIMES"]).write_text(json.dumps(times))
