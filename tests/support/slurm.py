"""A SLURM cluster of the test's own, with its own key, configuration and hosts."""

import os
import socket
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from hosts import network, program

CONFIGURATION = """\
ClusterName=test
SlurmctldHost={hostname}({address})
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket,cred_expire=20
StateSaveLocation={folder}/state
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdSpoolDir={folder}/%n
SlurmdPidFile={folder}/%n.pid
MailProg=/bin/true
MpiDefault=none
# Dask's worker hangs if SIGTERM comes while it is closing, and relies on SLURM's SIGKILL. Tracking
# by parent would lose it once the job's script has died. Our children lead groups of their own, so
# SLURM does not see them, and they must end by themselves.
ProctrackType=proctrack/pgid
TaskPlugin=task/none
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_interval=1
GresTypes=gpu
SlurmdParameters=config_overrides
PartitionName=gpu Nodes=ALL
"""
NODE = "NodeName={0.name} NodeAddr={0.address} CPUs=8 RealMemory=65536 Gres=gpu:1\n"
"""What the documented recipe asks for. SLURM is told to believe it, and the card is /dev/null."""


@contextmanager
def slurm(*nodes):
    """The host from which jobs are submitted, and the nodes. Each node has room for one job."""
    munged, controller, daemon = map(program, ("munged", "slurmctld", "slurmd"))
    for name in ("sbatch", "scancel", "scontrol", "sinfo", "squeue"):
        program(name)
    with (
        # Not the test's folder, since the path of a socket must be short.
        tempfile.TemporaryDirectory() as name,
        pytest.MonkeyPatch.context() as patch,
        network("login", *nodes) as (login, *hosts),
    ):
        folder = Path(name)
        _configure(folder, login, hosts)
        # Inside someone's job, these would speak of their cluster.
        for variable in [each for each in os.environ if each.startswith(("SLURM", "SBATCH"))]:
            patch.delenv(variable)
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        files = [f"--{each}-file={folder}/munge.{each}" for each in ("key", "pid", "seed")]
        listening = folder / "munge.socket"
        munge = login.start(munged, "--foreground", f"--socket={listening}", *files, log="munged")
        munge.until(listening.exists)
        running = login.start(controller, "-D", log="slurmctld")
        running.says("Running as primary controller")
        for host in hosts:
            node = host.start(daemon, "-D", "-N", host.name, log=host.name)
            state = "sinfo", "--noheader", "--format=%T", f"--nodes={host.name}"
            node.until(lambda state=state: login.run(*state).strip() == "idle")
        yield login, hosts


def _configure(folder, login, hosts):
    folder.chmod(0o755)  # munged refuses a socket that some users could not reach.
    (folder / "munge.key").touch(0o600)
    (folder / "munge.key").write_bytes(os.urandom(128))
    hostname = socket.gethostname().partition(".")[0]
    text = CONFIGURATION.format(folder=folder, hostname=hostname, address=login.address)
    (folder / "slurm.conf").write_text(text + "".join(map(NODE.format, hosts)))
    (folder / "gres.conf").write_text("Name=gpu File=/dev/null\n")
    # No job is confined. With version 2, slurmd would still ask systemd for a group of its own.
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
