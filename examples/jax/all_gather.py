"""Forms a JAX process group, and gathers one value from every process."""

import os

import jax
from jax.experimental import multihost_utils

jax.config.update("jax_cpu_collectives_implementation", "gloo")
env = os.environ
if "JAX_PROCESS_ID" in env:  # a TrainJob
    address, size, rank = env["JAX_COORDINATOR_ADDRESS"], env["JAX_NUM_PROCESSES"], env["JAX_PROCESS_ID"]
else:  # a JAXJob
    address, size, rank = f"{env['COORDINATOR_ADDRESS']}:{env['COORDINATOR_PORT']}", env["NUM_PROCESSES"], env["PROCESS_ID"]
jax.distributed.initialize(coordinator_address=address, num_processes=int(size), process_id=int(rank))

ranks = multihost_utils.process_allgather(jax.numpy.array(jax.process_index())).tolist()
assert ranks == list(range(jax.process_count())), ranks
print(f"gathered {ranks}")
