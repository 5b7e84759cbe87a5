"""Choosing between the CPU and a CUDA card, and knowing when a card has stopped working.

Run as a program, this prints why the first visible card cannot be used, or nothing if it can.
"""

import logging
import sys
import threading
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from subprocess import PIPE

import torch

from .launcher import Launched, leave

CPU, CARD = torch.device("cpu"), torch.device("cuda")


@cache
def best_device() -> torch.device:
    """The first CUDA card if it works, and else the CPU. A card that is passed over is reported."""
    if not torch.cuda.device_count():
        return CPU
    if fault := card_fault():
        logging.getLogger("harness").warning("Warning: the CPU is used, since the GPU %s", fault)
        return CPU
    return CARD


def card_fault() -> str | None:
    """What the first card does wrong, as the rest of a sentence about it. None if it works.

    CUDA also counts a card whose driver is too old, or for which this torch has no kernels. So
    only computing on it tells.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            ones = torch.ones(1, 1, 3, 3, device=CARD)
            torch.nn.functional.conv2d(ones, ones).item()
    except Exception as error:  # noqa: BLE001 - torch has several kinds for a card that fails
        said = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
        return (
            f"failed a small computation with torch {torch.__version__} ({said}). Check that it "
            "is free, and that this build of torch supports the GPU and its driver"
        )
    return None


def faults_of(cards: Sequence[str]) -> list[str | None]:
    """`card_fault` for each value of CUDA_VISIBLE_DEVICES.

    Each is tried by a process of its own, since one that has used a card keeps some of its memory.
    """
    with ExitStack() as stack:
        pipes = {}
        for card in dict.fromkeys(cards):
            trial = Launched(__name__, {"CUDA_VISIBLE_DEVICES": card}, stdout=PIPE)
            assert trial.process.stdout
            pipes[card] = stack.enter_context(trial.process.stdout)
            stack.callback(trial.end)
        lines = {card: pipe.readline().decode(errors="replace") for card, pipe in pipes.items()}
    crashed = "crashed the process that tried it"
    return [(lines[card].strip() or None) if lines[card] else crashed for card in cards]


def card_is_lost() -> bool:
    """After an error such as a device-side assert, a process can never use its card again."""
    if best_device() == CPU:
        return False
    try:
        torch.cuda.synchronize()
    except RuntimeError:
        return True
    return False


def turn_off_tf32() -> None:
    """Have cards compute float32 in full, as the CPU does.

    By default cuDNN rounds a convolution's inputs to 10 bits, which spoils small differences such
    as the variances in MS-SSIM. The settings are not put back, since torch refuses to tell them
    once a program has used its newer switches.
    """
    torch.backends.cudnn.allow_tf32 = False
    torch.set_float32_matmul_precision("highest")


def _outlive_nobody() -> None:
    sys.stdin.read()
    leave()


if __name__ == "__main__":
    threading.Thread(target=_outlive_nobody, daemon=True).start()
    print(card_fault() or "", flush=True)
    leave()
