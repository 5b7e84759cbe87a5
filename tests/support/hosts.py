"""Several hosts on one machine: network namespaces on a switch, whose cables a test can pull."""

import json
import os
import shutil
import subprocess
import sys
import uuid
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from processes import wait_for

INTERFACE = "ib0"
HARNESS = sys.executable, "-m", "harness"
PATIENCE = 600
"""In seconds, and only against a hang: several processes start at once, on a busy machine too."""


def program(name):
    """Its path, or the test is skipped."""
    path = os.pathsep.join([os.environ["PATH"], "/usr/sbin", "/sbin"])
    return shutil.which(name, path=path) or pytest.skip(f"{name} is not installed")


def ip(*arguments):
    command = [program("ip"), *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@dataclass(frozen=True)
class Started:
    """A process on a host, and the file that has all it printed."""

    process: subprocess.Popen
    log: Path

    def printed(self):
        return self.log.read_text()

    def until(self, condition):
        """Wait for the condition, which must come before the process ends."""

        def met():
            ended = self.process.poll() is not None
            value = condition()
            assert value or not ended, self.printed()
            return value

        return wait_for(met, PATIENCE)

    def says(self, text):
        self.until(lambda: text in self.printed())

    def ends(self, status=0):
        wait_for(lambda: self.process.poll() is not None, PATIENCE)
        assert self.process.returncode == status, self.printed()


@dataclass(frozen=True)
class Host:
    """It shares the machine's files, as the nodes of a cluster do, and none of its network."""

    name: str
    address: str
    namespace: str
    switch: str

    def start(self, *command, log):
        path = Path(f"{log}.log").absolute()
        with path.open("w") as file:
            streams = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": subprocess.STDOUT}
            return Started(subprocess.Popen(self._inside(command), **streams), path)

    def run(self, *command):
        """What it printed."""
        return subprocess.run(self._inside(command), capture_output=True, text=True).stdout

    def processes(self):
        return _processes(self.namespace)

    def bytes_sent(self):
        (link,) = json.loads(ip("-n", self.namespace, "-json", "-stats", "link", "show", INTERFACE))
        return link["stats64"]["tx"]["bytes"]

    def cut(self):
        """Packets vanish at the switch, so neither end is told."""
        ip("-n", self.switch, "link", "set", self.name, "nomaster")

    def mend(self):
        ip("-n", self.switch, "link", "set", self.name, "master", "switch", "up")

    def _inside(self, command):
        return [program("ip"), "netns", "exec", self.namespace, *map(str, command)]


@contextmanager
def network(*names):
    """A host of each name. They reach only each other, and all that runs on them ends with them."""
    prefix = f"harness-test-{uuid.uuid4().hex[:8]}"
    with ExitStack() as stack:
        try:
            switch = stack.enter_context(_namespace(prefix))
            ip("-n", switch, "link", "add", "switch", "up", "type", "bridge")
            hosts = []
            for number, name in enumerate(names, 1):
                own = stack.enter_context(_namespace(f"{prefix}-{name}"))
                hosts.append(Host(name, f"10.0.0.{number}", own, switch))
                _plug_in(hosts[-1])
        except subprocess.CalledProcessError as error:
            pytest.skip(f"network namespaces need root, veth and bridges: {error.stderr.strip()}")
        yield hosts


def _plug_in(host):
    other_end = "peer", "name", INTERFACE, "netns", host.namespace
    ip("-n", host.switch, "link", "add", host.name, "type", "veth", *other_end)
    ip("-n", host.namespace, "address", "add", f"{host.address}/24", "dev", INTERFACE)
    for device in ("lo", INTERFACE):
        ip("-n", host.namespace, "link", "set", device, "up")
    host.mend()


@contextmanager
def _namespace(name):
    def emptied():
        left = _processes(name)
        for each in left:
            with suppress(psutil.NoSuchProcess):
                each.kill()
        return not left

    ip("netns", "add", name)
    try:
        yield name
    finally:
        try:
            wait_for(emptied)
        finally:
            ip("netns", "delete", name)


def _processes(namespace):
    found = []
    for number in ip("netns", "pids", namespace).split():
        with suppress(psutil.NoSuchProcess):
            found.append(psutil.Process(int(number)))
    return found
