"""Answer a playbook's prompts through a real pseudo-terminal."""

import termios

import pexpect

from .servers import wait_until


def at_a_terminal(ansible, tasks, **settings):
    command, records = ansible.command(tasks, **settings)
    child = pexpect.spawn(command[0], command[1:], env=ansible.environment, encoding="utf-8", timeout=120)
    return child, lambda host="localhost": ansible.finished(child.before, records, tasks).of(host)


def answer(child, text):
    child.expect("Only 'yes' is accepted:")
    shown = child.before
    # Ansible discards what is typed before it has switched the terminal to raw mode.
    wait_until(lambda: not termios.tcgetattr(child.child_fd)[3] & termios.ICANON)
    child.delaybeforesend = 0.3
    child.send(text)
    return shown
