"""Fits a linear model with DistributedDataParallel. Start it with torchrun."""

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
rank, world = dist.get_rank(), dist.get_world_size()

# Each rank sees only one of the features, so no rank can learn the model alone.
truth = torch.arange(1.0, world + 1).unsqueeze(1)
torch.manual_seed(rank)
inputs = torch.zeros(128, world)
inputs[:, rank] = torch.randn(128)
targets = inputs @ truth

model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(world, 1, bias=False))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1 * world)
for step in range(1, 101):
    optimizer.zero_grad()
    loss = torch.nn.functional.mse_loss(model(inputs), targets)
    loss.backward()
    optimizer.step()
    if rank == 0 and step % 20 == 0:
        print(f"step={step} loss={loss.item():.6f}")

error = (model.module.weight.T - truth).abs().max().item()
assert error < 0.01, f"did not converge: error={error}"
print(f"converged: rank {rank} of {world}, error={error:.6f}")
dist.barrier()
dist.destroy_process_group()
