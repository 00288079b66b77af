"""Trains with checkpoints, so that a restart goes on from the last one. Start it with torchrun.

FAULTS makes rank 1 misbehave, once in each attempt: for example FAULTS=kill,hang.
"""

import os
import signal
import time

import torch
import torch.distributed as dist

STEPS = 60
checkpoint = os.path.join(os.environ["CHECKPOINT_DIR"], "resume.pt")
attempt = int(os.environ["TRAINYARD_ATTEMPT"])
faults = os.environ.get("FAULTS", "").split(",")
fault = faults[attempt] if attempt < len(faults) else ""

dist.init_process_group("gloo")
rank = dist.get_rank()
torch.manual_seed(rank)
inputs = torch.randn(128, 2)
targets = inputs @ torch.tensor([[2.0], [-3.0]])

linear, first = torch.nn.Linear(2, 1, bias=False), 1
if os.path.exists(checkpoint):
    first, weights = torch.load(checkpoint)
    linear.load_state_dict(weights)
print(f"attempt {attempt} starts at step {first}", flush=True)
model = torch.nn.parallel.DistributedDataParallel(linear)
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)

for step in range(first, STEPS + 1):
    if rank == 1 and step == first + 10:
        if fault == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if fault == "raise":
            raise KeyError("label")
        if fault == "hang":
            time.sleep(3600)
    optimizer.zero_grad()
    loss = torch.nn.functional.mse_loss(model(inputs), targets)
    loss.backward()
    optimizer.step()
    if rank == 0:
        # Renaming is atomic, so a kill never leaves half a checkpoint.
        torch.save((step + 1, linear.state_dict()), checkpoint + ".new")
        os.replace(checkpoint + ".new", checkpoint)
        print(f"step={step} loss={loss.item():.6f}", flush=True)
    time.sleep(0.2)

error = (linear.weight - torch.tensor([[2.0, -3.0]])).abs().max().item()
assert error < 0.1, f"did not converge: error={error}"
print(f"converged: rank {rank}, error={error:.4f}")
dist.barrier()
dist.destroy_process_group()
