"""A Dask worker of the local cluster. It lives as long as its driver holds the pipe open."""

import asyncio
import json
import logging
import os
import sys
import threading
from typing import Any

import dask.config
import distributed

from .launcher import leave

LOOPBACK = "127.0.0.1"
NO_HTTP: dict[str, Any] = {
    f"distributed.{each}.http.routes": [] for each in ("scheduler", "worker")
}
"""Dask always opens an HTTP port, without TLS. With this it serves nothing."""
QUIET = {"distributed.worker.profile.enabled": False, "distributed.admin.tick.interval": "1s"}
"""Dask's watch on itself, for a dashboard, takes a twentieth of a core from the tasks."""


async def serve(address: str, certificate: str, key: str, gpu: bool) -> None:
    security = distributed.Security(
        require_encryption=True,
        tls_ca_file=certificate,
        tls_worker_cert=certificate,
        tls_worker_key=key,
    )
    async with distributed.Worker(
        address,
        security=security,
        host=LOOPBACK,
        protocol="tls",
        dashboard=False,
        dashboard_address=f"{LOOPBACK}:0",
        nthreads=1,
        memory_limit=0,
        resources={"GPU": 1} if gpu else {},
    ) as worker:
        await worker.finished()


def _outlive_nobody() -> None:
    sys.stdin.read()
    leave()


if __name__ == "__main__":
    order = json.loads(sys.stdin.readline())
    threading.Thread(target=_outlive_nobody, daemon=True).start()
    logging.disable(logging.ERROR)
    with dask.config.set(NO_HTTP | QUIET):
        asyncio.run(serve(**order))
    os._exit(0)
