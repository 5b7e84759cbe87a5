"""Descriptions of what programs rely on, in plain values that can be stored and compared."""

import dataclasses
import inspect

import typer


def parameters(function):
    """Each parameter's name, kind and whether it must be given."""
    return [
        [each.name, each.kind.name, each.default is each.empty and "VAR" not in each.kind.name]
        for each in inspect.signature(function).parameters.values()
    ]


def describe(value):
    """A function's parameters, or those of a class and of its public methods. Else nothing."""
    if inspect.isfunction(value):
        return {"": parameters(value)}
    if not inspect.isclass(value) or not value.__module__.startswith("harness"):
        return {}
    found = {
        name: parameters(member) if inspect.isfunction(member) or inspect.ismethod(member) else None
        for owner in value.__mro__
        if owner.__module__.startswith("harness")
        for name in vars(owner)
        if not name.startswith(("_", "model_"))
        for member in [getattr(value, name)]
    }
    if dataclasses.is_dataclass(value) or inspect.isfunction(value.__init__):
        found[""] = parameters(value)
    return found


def commands(app):
    """For each command, its arguments in order and its flags, with their defaults."""
    found, waiting = {}, [("harness", typer.main.get_command(app))]
    for name, command in waiting:
        found[name] = {}
        for place, each in enumerate(command.params):
            flags = each.opts if each.opts[0].startswith("-") else [f"argument {place}"]
            found[name] |= dict.fromkeys(flags, "required" if each.required else str(each.default))
        waiting += [
            (f"{name} {own}", each) for own, each in getattr(command, "commands", {}).items()
        ]
    return found
