"""The commands that built-in methods add to `harness`. So that help is quick, none needs torch."""

from .generators._federation.command import federate

COMMANDS = [federate]
