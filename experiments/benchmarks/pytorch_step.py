"""The training step of `pytorch_peer.py`'s ZF on a CPU, for `worker.py`. Its samples wait in memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, islice

import numpy as np
import torch
from pytorch_common import run_in_bfloat16, use_all_cores
from pytorch_peer import Detector
from worker import Job, Work


@contextmanager
def step(job: Job) -> Iterator[Work]:
    use_all_cores()
    torch.manual_seed(0)
    layout = {"channels-first": torch.contiguous_format, "channels-last": torch.channels_last}[job["layout"]]
    model = Detector("ZF", job["classes"]).to(memory_format=layout)
    if job["precision"] == "bfloat16":
        run_in_bfloat16(model.trunk, model.rpn.head, model.heads.box_head)
    optimiser = torch.optim.SGD(model.parameters(), 1e-5, 0.9, weight_decay=0.0005, fused=True)
    blobs = list(map(torch.from_numpy, np.load(job["samples"]).values()))
    samples = cycle(
        (image.contiguous(memory_format=layout), [{"boxes": objects[:, :4], "labels": objects[:, 4].long()}])
        for image, objects in zip(blobs[::2], blobs[1::2], strict=True)
    )

    def take_step() -> None:
        optimiser.zero_grad()
        for image, targets in islice(samples, job["images_per_step"]):
            model(image, targets).backward()
        optimiser.step()

    runtime = f"PyTorch, {job['precision']}, {job['layout']}"
    yield Work(runtime, take_step, [()] * job["steps"], job["images_per_step"])
