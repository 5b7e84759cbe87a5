"""A suite with folds, planned as `harness bench` plans it, for programs that look into rows."""

import argparse
from pathlib import Path

from rich.console import Console

from harness.benchmarking.inputs import WeightsAtHand, data_for
from harness.benchmarking.methods import Methods
from harness.benchmarking.plan import plan
from harness.benchmarking.splitting import folds_for
from harness.cache.store import Store
from harness.engine.computation import Computation
from harness.engine.engine import Engine
from harness.suites.registry import Registry
from harness.suites.suite import load_suite


def parser(description):
    made = argparse.ArgumentParser(description=description)
    made.add_argument("suite", help="a suite file with folds")
    made.add_argument("--data", type=Path, required=True)
    made.add_argument("--cache", type=Path)
    made.add_argument("--plugin", type=Path, action="append", default=[])
    made.add_argument("--only", default="", help="the generators whose label begins so")
    return made


class Folded:
    def __init__(self, options):
        self.store, self.console = Store(options.cache), Console(stderr=True)
        suite = load_suite(options.suite, Registry(options.plugin))
        dataset = data_for(suite, options.data, self.store, self.console)
        self.folds, methods = folds_for(suite, dataset), Methods(suite)
        self.plan = plan(
            methods, self.folds, WeightsAtHand({}, dict.fromkeys(x.name for x in suite.spaces), {})
        )
        labelled = ((methods.label(row.cell), row) for row in self.plan.rows)
        self.rows = {label: row for label, row in labelled if label.startswith(options.only)}

    def values(self, tasks):
        """From the cache, where what is missing is computed first."""
        computation = Computation(tasks, self.store)
        computation.run(self.console, Engine(isolation=False))
        return [computation.values.get(task.key) for task in tasks]
