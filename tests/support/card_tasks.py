"""Tasks that a child process can import."""

import os
from contextlib import ExitStack

from harness.engine.task import stage
from pretended_card import pretended_card

KEPT = ExitStack()


@stage("step")
def process(context, number):
    return os.getpid()


@stage("step")
def fails(context):
    raise ValueError("an ordinary fault")


@stage("step")
def asserts(context):
    """From now on this process has a card, which it has lost."""
    KEPT.enter_context(pretended_card()).lose()
