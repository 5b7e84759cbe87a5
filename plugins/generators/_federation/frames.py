"""Messages on a socket: two lengths, a JSON header, and tensors in the safetensors layout."""

import json
import socket
import struct
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

LENGTHS = struct.Struct(">IQ")
MOST_HEADER = 4096


class BrokenLink(Exception):
    """The other end is gone, is late, or does not keep to the protocol."""


@dataclass(frozen=True)
class Frame:
    """One message, of which nothing is believed until it has been checked."""

    kind: str
    fields: dict[str, Any]
    tensors: dict[str, Tensor]

    def tensor(self, name: str, dtype: torch.dtype, shape: tuple[int, ...]) -> Tensor:
        found = self.tensors.get(name)
        if found is None or found.dtype != dtype or found.shape != shape:
            raise BrokenLink(f"its {name} must be {dtype} of shape {shape}")
        if not found.isfinite().all():
            raise BrokenLink(f"its {name} holds NaN or infinity")
        return found

    def number(self, name: str, least: int, most: int) -> int:
        found = self.fields.get(name)
        if type(found) is not int or not least <= found <= most:
            raise BrokenLink(f"its {name} must be a whole number from {least} to {most}")
        return found


class Link:
    """One end of a connection. A frame has `seconds` to arrive whole, and `limit` for tensors."""

    def __init__(self, connection: socket.socket, seconds: float, limit: int = 0) -> None:
        self.connection, self.seconds, self.limit = connection, seconds, limit
        self.bytes = 0
        """Sent and received so far."""

    def send(self, kind: str, tensors: Mapping[str, Tensor] = {}, **fields: Any) -> None:
        header = json.dumps({"kind": kind, **fields}).encode()
        plain = {name: each.detach().cpu().contiguous() for name, each in tensors.items()}
        body = save(plain) if plain else b""
        frame = LENGTHS.pack(len(header), len(body)) + header + body
        try:
            self.connection.settimeout(self.seconds)
            self.connection.sendall(frame)
        except OSError as error:
            raise self._broken(error) from error
        self.bytes += len(frame)

    def receive(self, *kinds: str) -> Frame:
        """The next frame, which must be of one of these kinds."""
        deadline = time.monotonic() + self.seconds
        header, body = LENGTHS.unpack(self._read(LENGTHS.size, deadline))
        if header > MOST_HEADER or body > self.limit:
            raise BrokenLink(f"its message of {header + body:,} bytes is past the limit")
        try:
            fields = json.loads(self._read(header, deadline))
            tensors = load(self._read(body, deadline)) if body else {}
            kind = fields["kind"]
        except (ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
            raise BrokenLink("its message cannot be read") from error
        if kind not in kinds:
            raise BrokenLink(f"it sent something other than {' or '.join(kinds)}")
        return Frame(kind, fields, tensors)

    def close(self) -> None:
        self.connection.close()

    def _read(self, count: int, deadline: float) -> bytes:
        found = bytearray()
        try:
            while len(found) < count:
                if (left := deadline - time.monotonic()) <= 0:
                    raise TimeoutError
                self.connection.settimeout(left)
                if not (part := self.connection.recv(min(count - len(found), 2**20))):
                    raise BrokenLink("the connection has ended")
                found += part
        except OSError as error:
            raise self._broken(error) from error
        self.bytes += count
        return bytes(found)

    def _broken(self, error: OSError) -> BrokenLink:
        # With a number, it is the system that gave up on the link, and after a time of its own.
        late = isinstance(error, TimeoutError) and error.errno is None
        return BrokenLink(f"it did not answer in {self.seconds:g} seconds" if late else str(error))
