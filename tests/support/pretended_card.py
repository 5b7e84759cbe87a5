"""A pretended CUDA card. It computes on the CPU, and refuses what a real card refuses.

A tensor is "on the card" if its storage carries a mark. Every call into torch passes through
`Card`, which checks that the arguments may meet and marks the results. Such a tensor says that its
device is cuda:0, so code takes the branches that it takes on a card. What happens inside one call,
such as a backward pass, is not seen.
"""

import socket
import threading
from collections import Counter
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import pytest
import torch
from harness_plugins.generators._federation import local
from harness_plugins.generators._federation.frames import BrokenLink, Link
from torch import Tensor
from torch._C import _functorch as functorch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from harness.engine.devices import best_device

NAME = "Pretended card"
CARD, CPU = torch.device("cuda", 0), torch.device("cpu")
MAY_CROSS = {"copy_", "_foreach_copy_", "view_as", "expand_as", "reshape_as", "__set__"}
"""These take tensors of two devices, and the result is where the first is."""
NO_ARITHMETIC = {"_has_compatible_shallow_copy_type", "_parse_to", "backward", "result_type"}
TAKE_NO_SCALARS = {"cat", "concat", "stack", "matmul", "isin", "index_select", "gather"}
"""Most operations on a card accept a CPU tensor without dimensions. These do not."""
ROUNDED = {"conv2d", "conv_transpose2d", "linear", "matmul", "addmm", "addmm_", "bmm", "mm", "sum"}
RealGenerator = torch.Generator


class DevicesMet(RuntimeError):
    """What a real card would have refused."""


def storage(tensor):
    while functorch.is_functorch_wrapped_tensor(tensor):
        tensor = functorch.get_unwrapped(tensor)
    return tensor.untyped_storage()


def on_card(tensor):
    return getattr(storage(tensor), "on_card", False)


def tensors(value):
    return [each for each in tree_leaves(value) if isinstance(each, Tensor)]


def is_card(device):
    if isinstance(device, str):
        return device.startswith("cuda")
    return isinstance(device, torch.device) and device.type == "cuda"


class AnyGenerator(type(RealGenerator)):
    def __instancecheck__(cls, instance):
        return isinstance(instance, RealGenerator)


class Generator(RealGenerator, metaclass=AnyGenerator):
    def __new__(cls, device="cpu"):
        return super().__new__(cls)

    def __init__(self, device="cpu"):
        self.place = CARD if is_card(device) else CPU

    @property
    def device(self):
        return self.place


class Card(TorchFunctionMode):
    """`errors` has, for some operations by name, the relative error of their results."""

    def __init__(self, errors=None):
        super().__init__()
        self.errors, self.calls = errors or {}, Counter()
        self.noise = RealGenerator().manual_seed(0)
        self.fault = None
        """If set, every operation on the card raises this."""

    def lose(self):
        """As a device-side assert does, on a card that worked when it was chosen."""
        best_device()
        self.fault = "CUDA error: device-side assert triggered"
        self.synchronize()

    def synchronize(self, device=None):
        if self.fault:
            raise RuntimeError(self.fault)

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), function.__name__
        if name == "__get__":
            return self.attribute(function, args[0])
        if name in NO_ARITHMETIC:
            return function(*args, **kwargs)
        if name in ("to", "cuda", "cpu", "type_as"):
            return self.moved(name, *args, **kwargs)
        given = tensors([args, kwargs])
        there = self.place(name, args, kwargs, given)
        if there:
            self.synchronize()
        if is_card(kwargs.get("device")):
            kwargs["device"] = CPU
        result = args[0].clone() if name == "pin_memory" else function(*args, **kwargs)
        if name in ("as_tensor", "asarray") and (there or given):
            return self.copied(result, there)
        if name == "grad":
            for each, of in zip(result, tensors(args[1]), strict=True):
                self.mark(each, on_card(of))
        elif there:
            self.calls[name] += 1
            # A result that shares an argument's storage is where that is already.
            known = {id(storage(each)) for each in given}
            self.mark([each for each in tensors(result) if id(storage(each)) not in known], True)
            self.spoil(name, result)
        return result

    def attribute(self, getter, tensor):
        name, there = getter.__self__.__name__, on_card(tensor)
        if there and name in ("device", "is_cuda", "is_cpu"):
            return {"device": CARD, "is_cuda": True, "is_cpu": False}[name]
        return self.mark(getter(tensor), there)

    def place(self, name, args, kwargs, given):
        """Whether the result is on the card, or `DevicesMet`."""
        here = [each for each in given if not on_card(each)]
        there = len(here) < len(given)
        if there and name in ("numpy", "__array__", "pin_memory"):
            raise DevicesMet(f"{name} needs a tensor on the CPU")
        if there and name in ("matmul", "mm", "bmm") and not given[0].is_floating_point():
            raise DevicesMet("a card cannot multiply matrices of whole numbers")
        if kwargs.get("device") is not None:
            there = is_card(kwargs["device"])
        elif name in MAY_CROSS or name.startswith("new_"):
            there = on_card(given[0])
        elif name in ("__getitem__", "__setitem__"):
            there = self.indexed(*args)
        elif there and here:
            written = name.endswith("_") and (not name.endswith("__") or name.startswith("__i"))
            if (
                name in TAKE_NO_SCALARS
                or any(each.ndim for each in here)
                or (written and not on_card(given[0]))
            ):
                raise DevicesMet(f"{name} was given tensors on the card and on the CPU")
        generator = kwargs.get("generator")
        if generator is not None and is_card(generator.device) != there:
            raise DevicesMet(f"{name} was given a generator of another device")
        return there

    def indexed(self, tensor, index, value=None):
        """Indices may be on the CPU. A value may be copied across into a slice, and no more."""
        there = on_card(tensor)
        indices = [each for each in tensors(index) if each.ndim]
        if not there and any(map(on_card, indices)):
            raise DevicesMet("a tensor on the CPU was indexed by one on the card")
        parts = index if isinstance(index, tuple) else [index]
        scattered = indices or any(isinstance(each, list | range) for each in parts)
        if scattered and isinstance(value, Tensor) and value.ndim and on_card(value) != there:
            raise DevicesMet("values were put at indices of a tensor on another device")
        return there

    def moved(self, name, tensor, *args, **kwargs):
        if name in ("cuda", "cpu"):
            return self.copied(tensor, name == "cuda")
        there = on_card(tensor)
        for each in (*args, *kwargs.values()):
            if isinstance(each, Tensor | str | torch.device):
                there = on_card(each) if isinstance(each, Tensor) else is_card(each)
        args = [CPU if is_card(each) else each for each in args]
        kwargs = {key: CPU if is_card(each) else each for key, each in kwargs.items()}
        result = getattr(tensor, name)(*args, **kwargs)
        return self.copied(result, there) if result is tensor else self.mark(result, there)

    def copied(self, tensor, there):
        return tensor if on_card(tensor) == there else self.mark(tensor.clone(), there)

    def mark(self, value, there):
        for each in tensors(value) if there else ():
            storage(each).on_card = True
        return value

    def spoil(self, name, result):
        plain = isinstance(result, Tensor) and not functorch.is_functorch_wrapped_tensor(result)
        if name in self.errors and plain and result.dtype == torch.float32:
            noise = torch.randn(result.shape, generator=self.noise)
            result.data.mul_(1 + self.errors[name] * noise)


@contextmanager
def _site_thread(threads):
    """A site's own process would have no card."""
    ours, theirs = socket.socketpair()
    faults = []

    def be_a_site():
        try:
            with theirs, Card(), suppress(BrokenLink):
                local._be_a_site(Link(theirs, local.SECONDS, local.OWN_LIMIT))
        except DevicesMet as fault:
            faults.append(fault)

    thread = threading.Thread(target=be_a_site)
    thread.start()
    try:
        with ours:
            yield Link(ours, local.SECONDS, local.OWN_LIMIT)
    finally:
        thread.join()
        if faults:
            raise faults[0]


@contextmanager
def pretended_card(errors=None):
    """Inside, this process has one card. It has no bfloat16, and draws as the CPU does."""
    import torch._dynamo  # Optimisers import it, and it must not take the card for a real one.

    event = SimpleNamespace(synchronize=lambda: None)
    answers = {
        "is_available": True,
        "device_count": 1,
        "current_device": 0,
        "get_device_name": NAME,
        "get_device_properties": SimpleNamespace(name=NAME, major=7, minor=5, total_memory=2**34),
        "current_stream": SimpleNamespace(record_event=lambda: event),
        "is_current_stream_capturing": False,
        "max_memory_allocated": 0,
        "get_rng_state": None,
        "set_rng_state": None,
        "reset_peak_memory_stats": None,
    }
    before = torch.backends.cudnn.allow_tf32, torch.backends.cuda.matmul.allow_tf32
    with pytest.MonkeyPatch.context() as patch, Card(errors) as card:
        for name, answer in answers.items():
            patch.setattr(torch.cuda, name, lambda *_, answer=answer, **__: answer)
        patch.setattr(torch.accelerator, "is_available", lambda: False)  # It asks the driver.
        patch.setattr(torch.cuda, "synchronize", card.synchronize)
        patch.setattr(torch, "Generator", Generator)
        patch.setattr(local, "_site_process", _site_thread)
        best_device.cache_clear()
        try:
            yield card
        finally:
            best_device.cache_clear()
            torch.backends.cudnn.allow_tf32, torch.backends.cuda.matmul.allow_tf32 = before
