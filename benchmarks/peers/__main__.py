"""Print the table of docs/speed.md. The exit status is 1 if a target is missed.

pip install -e ".[peers]" && python -m benchmarks.peers [STAGE...]
"""

import argparse
import subprocess
import sys
from pathlib import Path

from . import fidelity, flow, selection
from .duel import HEADING, line, timed

DUELS = [fidelity.fid, fidelity.prdc, selection.dpp, selection.kt, selection.skt, fidelity.lpips]
STAGES = {each.__name__: each for each in (*DUELS, flow.flow)}
HELP_SECONDS = 0.3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stages", nargs="*", metavar="STAGE", help=", ".join(STAGES))
    chosen = parser.parse_args().stages or list(STAGES)
    if strays := set(chosen) - set(STAGES):
        parser.error(f"there is no stage {min(strays)!r}")
    print(HEADING)
    met = []
    for duel in (duel for name in chosen for duel in STAGES[name]()):
        print(line(duel), flush=True)
        met.append(duel.met)
    command = [Path(sys.executable).with_name("harness"), "--help"]
    seconds = timed(lambda: subprocess.run(command, capture_output=True, check=True)).seconds
    print(f"| `harness --help` | | {seconds:.2f} s | | {HELP_SECONDS} s | |")
    sys.exit(0 if all(met) and seconds <= HELP_SECONDS else "A target is missed")


if __name__ == "__main__":
    main()
