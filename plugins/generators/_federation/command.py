"""`harness federate`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from harness import InputError
from harness.runtime import Cache, WeightsFolder, WindowName

federate = typer.Typer(
    name="federate",
    help="Train AsynDGAN across hospitals, without moving their images.\n\nOne machine, the "
    "centre, runs `serve` and trains the generator. Each hospital, or site, runs `join`. First "
    "make the keys for all of them with `certificates`.",
    rich_markup_mode=None,
    no_args_is_help=True,
)

Certificates = Annotated[
    Path,
    typer.Option(
        metavar="DIR",
        help="The folder that `harness federate certificates` made for this centre or site.",
    ),
]
Patience = Annotated[
    float,
    typer.Option(
        metavar="SECONDS", help="Give up after waiting this long for the centre or the sites."
    ),
]


@federate.command()
def certificates(
    out: Annotated[Path, typer.Argument(help="A new folder for the keys.")],
    host: Annotated[
        list[str],
        typer.Option(
            metavar="NAME",
            help="The host name or IP address at which the sites reach the centre. May be "
            "repeated.",
        ),
    ],
    site: Annotated[
        list[str], typer.Option(metavar="NAME", help="A site's name. Give it once for each site.")
    ],
    days: Annotated[
        int, typer.Option(metavar="N", help="For how many days the keys are valid.")
    ] = 365,
) -> None:
    """Make the secret keys for the centre and the sites.

    They recognise each other by these keys. This writes one folder for the centre, and one for each
    site.
    """
    with _reporting():
        from .certificates import make_certificates

        make_certificates(out, host, site, days)
    _say(
        f"Wrote these folders in {out}: centre, {', '.join(site)}. They hold secret keys, so hand "
        "each to its owner in private."
    )


@federate.command()
def serve(
    certificates: Certificates,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A new file for the trained model.")],
    listen: Annotated[
        str,
        typer.Option(
            metavar="HOST:PORT",
            help="The address to listen on. Give 0.0.0.0:7443 to let other machines connect.",
        ),
    ] = "127.0.0.1:7443",
    steps: Annotated[
        int, typer.Option(metavar="N", help="How many iterations to train for.")
    ] = 2000,
    size: Annotated[int, typer.Option(metavar="N", help="Train on images of N by N pixels.")] = 64,
    colour: Annotated[bool, typer.Option("--colour", help="The images are in colour.")] = False,
    width: Annotated[
        int,
        typer.Option(
            metavar="N",
            help="The number of channels in the networks' first layer. The AsynDGAN paper has 64.",
        ),
    ] = 16,
    batch_size: Annotated[
        int, typer.Option(metavar="N", help="How many images each site uses in an iteration.")
    ] = 2,
    perceptual: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="The network for the perceptual loss of sites that join with --paired: resnet18, "
            "vgg16 or none.",
        ),
    ] = "resnet18",
    window: WindowName = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The seed of all random draws.")] = 0,
    least: Annotated[
        int,
        typer.Option(
            metavar="N", help="Pause the training while fewer than N sites are connected."
        ),
    ] = 1,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="Drop a site that takes longer to answer.")
    ] = 60,
    patience: Patience = 3600,
    cache: Cache = None,
) -> None:
    """Run the centre, which trains the generator.

    It learns from the gradients that the sites send, and is not sent their images.
    """
    with _reporting():
        from . import serve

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
            size=size,
            channels=3 if colour else 1,
            width=width,
            batch_size=batch_size,
            perceptual=perceptual,
            seed=seed,
        )
    _say(
        f"Each iteration exchanged {facts['bytes_an_iteration']:,} bytes. For comparison, "
        f"exchanging the generator's weights would take {facts['bytes_to_exchange_weights']:,}."
    )
    _say(
        f"Wrote {out}. The model may give patients away. To test it, run `harness bench` with the "
        "generator `federated`."
    )


@federate.command()
def join(
    address: Annotated[str, typer.Argument(help="The centre's HOST:PORT.")],
    certificates: Certificates,
    data: Annotated[
        Path,
        typer.Option(
            metavar="PATH", help="A manifest of this site's images, with a mask for each."
        ),
    ],
    paired: Annotated[
        bool,
        typer.Option(
            "--paired",
            help="Also compare each synthetic image with the real one of the same mask, by the "
            "absolute error and the perceptual loss, as the AsynDGAN paper does. The centre can "
            "then rebuild this site's images.",
        ),
    ] = False,
    patience: Patience = 3600,
    weights: WeightsFolder = None,
    cache: Cache = None,
) -> None:
    """Run a site, which compares the centre's images with its own.

    The site's images stay on this machine. Their masks, and the gradients, are sent to the centre.
    """
    with _reporting():
        from harness.runtime import counted

        from . import join

        iterations = join.join(
            address,
            certificates,
            data=data,
            paired=paired,
            patience=patience,
            weights=weights,
            cache=cache,
        )
    _say(f"The centre is done. This site took part in {counted(iterations, 'iteration')}.")


@contextmanager
def _reporting() -> Iterator[None]:
    from .frames import BrokenLink

    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"`harness federate` needs the package {error.name}. In the clone of the harness, run "
            'pip install -e ".[all]"'
        ) from error
    except BrokenLink as error:
        _say(f"harness: {error}", errors=True)
        raise typer.Exit(1) from error


def _say(text: str, errors: bool = False) -> None:
    from harness.runtime import printable

    print(printable(text), file=sys.stderr if errors else sys.stdout)
