"""A plugin for `benchmarks.pooled_coverage`: a flow that has never seen a suspect."""

from dataclasses import dataclass, replace

from harness_plugins.generators.otcfm import OTCFM

from harness.contracts import hookimpl


@dataclass(frozen=True)
class Untaught(OTCFM):
    """`otcfm`, trained on the dev patients in place of the members."""

    def fit(self, train, context):
        return super().fit(replace(train, members=train.dev), context)


@hookimpl
def register_plugins():
    return [Untaught]
