"""Write a registered result to a file, as the playbook sees it and unseen by callbacks."""

import json
from pathlib import Path

from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp=None, task_vars=None):
        result = self._templar.template(task_vars[self._task.args["variable"]])
        Path(
            self._task.args["directory"], f"{self._task.args['variable']}-{task_vars['inventory_hostname']}"
        ).write_text(json.dumps(result, default=str))
        return {}
