from ..everyday import Everyday, null_resources


def run(bench):
    Everyday(bench, "1,000 resources", bench.project(null_resources(1000))).run()
