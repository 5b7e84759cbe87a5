"""Keeping parsed source files between runs, since parsing them is most of the time of planning."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from . import syntax
from .digests import file_digest, key
from .state import Damaged, Unwritable
from .store import Store


@contextmanager
def sources_kept_in(store: Store) -> Iterator[None]:
    """Files are known by their whole content, so one that was edited is parsed again."""
    entry = key("sources", sys.version, file_digest(Path(syntax.__file__)))
    stored = {}
    with suppress(Damaged):
        stored = json.loads(store.load(entry))
        store.touch(entry)
    for content, (digest, imports, bindings, by_name) in stored.items():
        source = syntax.ParsedFile(digest, tuple(imports), tuple(map(tuple, bindings)), by_name)
        syntax.parsed.setdefault(content, source)
    yield
    if syntax.parsed.keys() - stored.keys():
        with suppress(Unwritable):
            store.save(entry, json.dumps(syntax.parsed), {"stage": "data"})
