"""What the PyTorch peers share on a CPU."""

from collections.abc import Callable

import torch
from machine import THREADS
from torch import nn
from torch.utils._pytree import tree_map


def use_all_cores() -> None:
    torch.set_num_threads(THREADS)
    torch.set_flush_denormal(True)


def run_in_bfloat16(*parts: nn.Module) -> None:
    """Their outputs return to float32, because bfloat16 cannot hold a box's coordinates."""

    def wrapped(forward: Callable[..., object]) -> Callable[..., object]:
        def run(*inputs: object) -> object:
            with torch.autocast("cpu", torch.bfloat16):
                return tree_map(lambda output: output.float(), forward(*inputs))

        return run

    for part in parts:
        part.forward = wrapped(part.forward)
