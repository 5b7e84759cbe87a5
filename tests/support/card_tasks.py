"""Tasks that a child process can import."""

import os
from contextlib import ExitStack

from pretended_card import pretended_card

KEPT = ExitStack()


def process(context, number):
    return os.getpid()


def fails(context):
    raise ValueError("an ordinary fault")


def asserts(context):
    """From now on this process has a card, which it has lost."""
    KEPT.enter_context(pretended_card()).lose()
