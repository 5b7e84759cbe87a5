"""`harness federate serve`: the centre, for sites on other machines."""

import math
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from rich.console import Console

from harness.contracts import InputError
from harness.runtime import Session, output_folder, parse_window

from .addresses import PORT, TIMEOUT_SECONDS, check_waits, parse_address
from .centre import open_centre
from .certificates import AUTHORITY, roster, tls
from .frames import BrokenLink
from .learner import CHECKPOINT_SECONDS
from .model_file import Description, write_model
from .reception import Reception
from .recipe import GANRecipe


def serve(
    certificates: str | Path,
    *,
    out: str | Path,
    listen: str = f"127.0.0.1:{PORT}",
    steps: int = 2000,
    least: int = 1,
    timeout: float = TIMEOUT_SECONDS,
    patience: float = 3600,
    window: str = "auto",
    cache: str | Path | None = None,
    console: Console | None = None,
    **settings: Any,
) -> dict[str, int]:
    """Train with the sites, write the generator to `out`, and return its facts.

    `settings` are those of `GANRecipe`. Training begins when all sites are there, and goes on while
    `least` are. An iteration that fewer finish is repeated. After `patience` seconds without them
    it raises `BrokenLink`, and can be run again.
    """
    folder, out = Path(certificates), Path(out)
    recipe, address, security = (
        GANRecipe.of(settings),
        parse_address(listen),
        tls(folder, centre=True),
    )
    sites = roster(folder)
    parse_window(window)
    check_waits(timeout=timeout, patience=patience)
    if steps < 1 or not 1 <= least <= len(sites):
        raise InputError(
            f"--steps must be above 0, and --least from 1 to {len(sites)}, which is the number of "
            "sites"
        )
    if out.exists():
        raise InputError(f"{out}: it exists already. Name a new file for the model")
    output_folder(out.parent)
    session = Session(cache, console=console)

    def welcome() -> dict[str, Any]:
        return {"window": window, "step": centre.steps, "timeout": math.ceil(timeout)}

    centre = open_centre(recipe, session.context(recipe.seed))
    checkpoints = session.checkpoints("serve", folder / AUTHORITY, recipe.model_dump(), window)
    door = Reception(address, security, sites, recipe, welcome, timeout, session.say)
    if saved := checkpoints.latest(steps):
        own, door.window, paired = saved[1]
        centre.restore(own)
        door.paired = set(paired)
        session.say(f"Going on from iteration {centre.steps}")

    def save() -> float:
        checkpoints.save(centre.steps, (centre.state(), door.window, sorted(door.paired)))
        return time.monotonic()

    def giving_up(why: str) -> BrokenLink:
        again = f"The same command goes on from iteration {centre.steps}"
        return BrokenLink(f"{why} in {patience:g} seconds. {again}")

    with door, session.step("train with the sites") as progress:
        session.say(
            f"Listening on {address[0]}:{door.socket.getsockname()[1]} for {', '.join(sites)}"
        )
        wanted, saved_at = len(sites), time.monotonic()
        stalled_at: float | None = None
        while centre.steps < steps:
            if len(door.present()) < wanted or stalled_at is not None:
                saved_at = save()
            peers = door.present(wanted, patience)
            if len(peers) < wanted:
                absent = ", ".join(name for name in sites if name not in peers)
                raise giving_up(f"{absent} did not connect")
            if stalled_at is not None and time.monotonic() - stalled_at > patience:
                raise giving_up("sites kept dropping out, and no iteration was finished")
            step = centre.steps
            for name, error in centre.step(peers, least).items():
                door.drop(name, peers[name])
                session.say(f"{name} dropped out at iteration {centre.steps}: {error}")
            wanted = least
            stalled_at = None if centre.steps > step else stalled_at or time.monotonic()
            progress(centre.steps, steps)
            if time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                saved_at = save()
        save()
        facts = {**centre.facts(), "paired_sites": len(door.paired)}
        description = Description(recipe=recipe, window=door.window, facts=facts)
        write_model(out, description, centre.weights())
        for peer in door.present().values():
            with suppress(BrokenLink):
                peer.link.send("done")
    checkpoints.clear()
    for name in sites:
        if (count := centre.answers.get(name, 0)) < steps:
            session.warn(f"{name} took part in {count} of {steps} iterations")
    return facts
