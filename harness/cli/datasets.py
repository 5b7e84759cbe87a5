"""`harness datasets`."""

import inspect
from typing import Annotated

import typer

from ..runtime.options import Cache, PluginFiles, terminal

datasets = typer.Typer(rich_markup_mode=None)


@datasets.callback(invoke_without_command=True)
def show(context: typer.Context, cache: Cache = None, plugin: PluginFiles = None) -> None:
    """List the public data sets, or download one.

    Once a set is downloaded, the option --data of other commands takes its name.
    """
    context.obj = cache, plugin
    if context.invoked_subcommand:
        return
    from ..console.text import plain
    from ..data.public import home_of
    from ..suites.named_data import public_sets
    from ..suites.registry import Registry

    console = terminal()
    for each in public_sets(Registry(plugin or ())):
        home = home_of(each, cache)
        here = (
            f"It is in {home}" if home.is_dir() else f"Fetch it: harness datasets get {each.name}"
        )
        about = " ".join(inspect.cleandoc(type(each).__doc__ or "").split())
        console.print(plain(each.name, "bold"))
        for line in (about, f"Credit: {each.credit}", f"Terms: {each.terms}"):
            console.print(plain(line))
        console.print(plain(f"From: {each.url}"), soft_wrap=True)
        console.print(plain(here), "", soft_wrap=True)


@datasets.command()
def get(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="The set's name, as `harness datasets` lists it.")],
    source: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="PATH_OR_URL",
            help="Take the set from this folder, archive or mirror, in place of its own address.",
        ),
    ] = None,
    cache: Cache = None,
    plugin: PluginFiles = None,
) -> None:
    """Download a data set into the cache folder.

    Its files are checked against a known digest, and a manifest is written that names each image's
    patient.
    """
    from ..console.progress import Steps
    from ..console.text import plain
    from ..data.public import fetch
    from ..suites.named_data import public_set
    from ..suites.registry import Registry

    public, console = public_set(name, Registry(plugin or context.obj[1] or ())), terminal()
    with Steps(terminal(errors=True))(f"fetch {name}") as progress:
        home = fetch(public, source or public.url, cache or context.obj[0], progress)
    console.print(plain(f"{name} is in {home}. Use it with --data {name}"), soft_wrap=True)
    console.print(plain(f"Credit: {public.credit} Terms: {public.terms}"))
