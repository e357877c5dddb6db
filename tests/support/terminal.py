"""Answer a playbook's prompts through a real pseudo-terminal."""

import pexpect


def at_a_terminal(ansible, tasks, **settings):
    command, records = ansible.command(tasks, **settings)
    child = pexpect.spawn(command[0], command[1:], env=ansible.environment, encoding="utf-8", timeout=120)
    return child, lambda host="localhost": ansible.finished(child.before, records, tasks).of(host)


def answer(child, text):
    child.expect("Only 'yes' is accepted:")
    shown = child.before
    # Ansible discards what is typed before it has switched the terminal to raw mode.
    child.waitnoecho(30)
    child.delaybeforesend = 0.3
    child.send(text)
    return shown
