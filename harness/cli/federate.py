"""`harness federate`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from .options import Cache, WeightsFolder, WindowName, terminal

federate = typer.Typer(
    help="Train AsynDGAN across machines, without moving images.",
    rich_markup_mode=None,
    no_args_is_help=True,
)

Certificates = Annotated[
    Path, typer.Option(metavar="DIR", help="This party's folder from `federate certificates`.")
]
Patience = Annotated[
    float, typer.Option(metavar="SECONDS", help="Give up after so long without the others.")
]


@federate.command()
def certificates(
    out: Annotated[Path, typer.Argument(help="A new folder.")],
    host: Annotated[
        list[str], typer.Option(metavar="NAME", help="By which sites reach the centre. Repeatable.")
    ],
    site: Annotated[list[str], typer.Option(metavar="NAME", help="Once for each site.")],
    days: Annotated[int, typer.Option(metavar="N", help="How long they are valid.")] = 365,
) -> None:
    """Make the keys of a federation: a folder for the centre, and one for each site."""
    with _reporting():
        from ..federation.certificates import make_certificates

        make_certificates(out, host, site, days)
    _say(f"Give each party its own folder from {out}, in private: centre, {', '.join(site)}")


@federate.command()
def serve(
    certificates: Certificates,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A new file for the trained model.")],
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="0.0.0.0:7443 lets other machines in.")
    ] = "127.0.0.1:7443",
    steps: Annotated[int, typer.Option(metavar="N", help="Iterations.")] = 2000,
    size: Annotated[int, typer.Option(metavar="N", help="Pixels a side.")] = 64,
    colour: Annotated[bool, typer.Option("--colour", help="The images are in colour.")] = False,
    width: Annotated[int, typer.Option(metavar="N", help="The paper's networks have 64.")] = 16,
    batch_size: Annotated[int, typer.Option(metavar="N", help="Images from each site.")] = 2,
    perceptual: Annotated[
        str, typer.Option(metavar="NAME", help="For paired sites: resnet18, vgg16 or none.")
    ] = "resnet18",
    window: WindowName = None,
    seed: Annotated[int, typer.Option(metavar="N")] = 0,
    least: Annotated[int, typer.Option(metavar="N", help="Pause with fewer sites than this.")] = 1,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="Drop a site that takes longer to answer.")
    ] = 60,
    patience: Patience = 3600,
    cache: Cache = None,
) -> None:
    """Be the centre: train the generator on the sites' gradients."""
    with _reporting():
        from ..federation import serve

        facts = serve.serve(
            certificates,
            out=out,
            listen=listen,
            steps=steps,
            least=least,
            timeout=timeout,
            patience=patience,
            window=window or "auto",
            cache=cache,
            console=terminal(errors=True),
            size=size,
            channels=3 if colour else 1,
            width=width,
            batch_size=batch_size,
            perceptual=perceptual,
            seed=seed,
        )
    _say(
        f"An iteration took {facts['bytes_an_iteration']:,} bytes. Exchanging the generator's "
        f"weights would take {facts['bytes_to_exchange_weights']:,}."
    )
    _say(f"Wrote {out}. It may give patients away: test it with the generator `federated`.")


@federate.command()
def join(
    address: Annotated[str, typer.Argument(help="The centre's HOST:PORT.")],
    certificates: Certificates,
    data: Annotated[Path, typer.Option(metavar="PATH", help="A manifest with masks.")],
    paired: Annotated[
        bool,
        typer.Option(
            "--paired",
            help="Add the paper's L1 and perceptual losses. The centre can then rebuild this "
            "site's images.",
        ),
    ] = False,
    patience: Patience = 3600,
    weights: WeightsFolder = None,
    cache: Cache = None,
) -> None:
    """Be a site: judge the centre's fakes against images that stay here. Masks are sent."""
    with _reporting():
        from ..federation import join

        iterations = join.join(
            address,
            certificates,
            data=data,
            paired=paired,
            patience=patience,
            weights=weights,
            cache=cache,
            console=terminal(errors=True),
        )
    _say(f"The centre is done. This site took part in {iterations} iterations.")


@contextmanager
def _reporting() -> Iterator[None]:
    from ..federation.frames import Broken

    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"federating needs {error.name}: install the extra [all]") from error
    except Broken as error:
        _say(f"harness: {error}", errors=True)
        raise typer.Exit(1) from error


def _say(text: str, errors: bool = False) -> None:
    from ..console.text import plain

    terminal(errors).print(plain(text), soft_wrap=True)
