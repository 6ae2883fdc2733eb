"""`train.compile`: a model's loss under torch.compile."""

import torch

from momentbench.models.base import Batch, Loss, Model

SHAPE_LIMIT = 64  # Past its limit, which is 8 by default, Dynamo runs a function's new shapes uncompiled.


class CompiledLoss:
    def __init__(self, model: Model) -> None:
        # Dynamo keeps what it compiled by function, so a reused worker's earlier trials would count towards the limit.
        torch.compiler.reset()
        self.loss = torch.compile(model.loss, dynamic=False)

    def __call__(self, batch: Batch) -> Loss:
        with torch._dynamo.config.patch(cache_size_limit=SHAPE_LIMIT):
            return self.loss(batch)


def is_compiler_fault(error: Exception) -> bool:
    return isinstance(error, torch._dynamo.exc.TorchDynamoException)
