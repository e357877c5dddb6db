from ..everyday import Everyday, null_resources


def run(bench):
    Everyday(bench, "3 resources", bench.project(null_resources(3)), rounds=3 * bench.rounds).run()
