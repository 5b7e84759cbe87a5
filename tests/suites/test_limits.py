"""Input past a limit is refused before it is expanded, loaded or drawn."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from harness.suites.registry import Registry
from harness.suites.suite import load_suite
from suites import write_suite

THOUSAND = list(range(1, 1001))
MATRIX = '[matrix]\ngenerators = ["noise"]\n'
PAST = {
    "1,000,000 cells": {"generators": [{"name": "otcfm", "epochs": THOUSAND, "steps": THOUSAND}]},
    "30,000 cells": {
        "generators": [{"name": "otcfm", "epochs": THOUSAND}],
        "settings": {"seeds": THOUSAND[:30]},
    },
    "limit of 20,000": {
        "generators": ["noise"],
        "attacks": [{"name": "inversion", "steps": THOUSAND, "draws": THOUSAND}],
    },
    "61.0 GiB": {"generators": ["noise"], "settings": {"pool": 10**6, "size": 256}},
}
TEXTS = {
    "lists": f"seeds = {'[' * 5000}{']' * 5000}\n",
    "a few lists": f"seeds = {'[' * 20}{']' * 20}\n",
    "tables": f"size = {'{a = ' * 5000}1{'}' * 5000}\n",
    "a key": f"{'a.' * 200_000}a = 1\n",
}


@pytest.mark.parametrize("options", [[], ["--dry-run"]], ids=["run", "dry run"])
@pytest.mark.parametrize("message", PAST)
def test_a_suite_that_is_too_large_is_refused(command, message, options):
    status, _, errors = command("bench", write_suite(**PAST[message]), *options)
    assert (status, errors.count("\n"), message in errors) == (2, 1, True)


@pytest.mark.parametrize("what", TEXTS)
def test_a_suite_that_is_nested_too_deeply_is_refused(command, what):
    Path("suite.toml").write_text(TEXTS[what] + MATRIX)
    status, _, errors = command("bench", "suite.toml")
    assert (status, "nested past the limit of 16 levels" in errors) == (2, True)


def test_a_pool_in_colour_counts_three_times(command):
    pixels = np.random.default_rng(0).integers(0, 256, (20, 32, 32, 3), dtype=np.uint8)
    np.savez("colour.npz", images=pixels, patients=np.arange(20))
    suite = write_suite(settings={"pool": 200_000, "size": 128}, generators=["noise"])
    status, _, errors = command("bench", suite, "--data", "colour.npz", "--dry-run")
    assert (status, "colour images at 128 px takes 9.2 GiB" in errors) == (2, True)


def test_real_use_is_within_the_limits():
    assert len(load_suite("paper", Registry()).cells) == 35
    generators = [{"name": "otcfm", "epochs": THOUSAND}]
    suite = write_suite(settings={"seeds": [0, 1, 2]}, generators=generators)
    assert len(load_suite(suite, Registry()).cells) == 3000


@pytest.mark.slow
def test_the_refusals_come_under_a_cap_on_memory_and_processor_time():
    capped = (
        "import resource, sys, harness.benchmarking.run, harness.cli, psutil\n"
        "room = psutil.Process().memory_info().vms + 2**30\n"
        "resource.setrlimit(resource.RLIMIT_AS, (room, room))\n"
        "resource.setrlimit(resource.RLIMIT_CPU, (120, 120))\n"
        "for suite in sys.argv[1:]:\n"
        "    try: harness.cli.main(['bench', suite])\n"
        "    except SystemExit as stop: print(stop.code)\n"
    )
    suites = [write_suite(f"{number}.toml", **PAST[each]) for number, each in enumerate(PAST)]
    for name, text in TEXTS.items():
        suites.append(Path(f"{name}.toml"))
        suites[-1].write_text(text + MATRIX)
    done = subprocess.run([sys.executable, "-c", capped, *suites], capture_output=True, text=True)
    assert done.stdout.split() == ["2"] * len(suites), done.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        "bench suite.toml --plugin loop.py",
        "bench suite.toml --data loop.py",
        "bench suite.toml --out loop.py",
        "bench suite.toml --cache loop.py",
        "bench suite.toml --weights loop.py --data data.npz",
        "bench loop.py",
        "bench folder.toml",
        "check loop.py",
        "plugins --plugin loop.py",
        "data data.npz --export loop.py",
        "data data.npz --out loop.py",
        "publish loop.py --out site",
        "export loop.py",
    ],
)
def test_a_loop_of_links_is_refused_by_name(command, few_patients, arguments):
    Path("loop.py").symlink_to("loop.py")
    Path("data.npz").symlink_to(few_patients)
    write_suite(generators=["noise"])
    write_suite("folder.toml", generators=[{"name": "folder", "path": "loop.py"}])
    status, _, errors = command(*arguments.split())
    assert (status, "loop.py" in errors) == (2, True)
