from ..plugin_utils.attended import AttendedAction


class ActionModule(AttendedAction):
    pass
