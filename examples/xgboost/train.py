"""Trains one XGBoost model on a shard from every replica. The master also runs the tracker."""

import json
import os
import socket
import time

import numpy as np
import xgboost as xgb
from xgboost.tracker import RabitTracker

rank, world = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
master = (os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))


def patiently(attempt):
    """Replicas start in any order, and a pod's name enters DNS a moment after it starts."""
    for _ in range(240):
        try:
            return attempt()
        except OSError:
            time.sleep(0.5)
    return attempt()


# The tracker picks its own port, so the master tells each worker where to find it.
if rank == 0:
    address = patiently(lambda: socket.gethostbyname(master[0]))
    tracker = RabitTracker(n_workers=world, host_ip=address, sortby="task")
    tracker.start()
    tracker_args = tracker.worker_args()
    with socket.create_server((address, master[1])) as server:
        for _ in range(world - 1):
            with server.accept()[0] as worker:
                worker.sendall(json.dumps(tracker_args).encode())
else:
    with patiently(lambda: socket.create_connection(master)) as link:
        tracker_args = json.load(link.makefile())

with xgb.collective.CommunicatorContext(**tracker_args, dmlc_task_id=f"{rank:05}"):
    # Each replica holds one stretch of the line y = x, so none can learn all of it alone.
    x = np.random.default_rng(rank).uniform(rank, rank + 1, size=(500, 1))
    model = xgb.train({"nthread": 1}, xgb.DMatrix(x, label=x), num_boost_round=20)
    everywhere = np.linspace(0.1, world - 0.1, 50)
    error = np.abs(model.inplace_predict(everywhere[:, None]) - everywhere).max()
    assert error < 0.1, f"did not converge: error={error}"
    print(f"converged: rank {xgb.collective.get_rank()} of {xgb.collective.get_world_size()}, error={error:.4f}")

if rank == 0:
    tracker.wait_for()
