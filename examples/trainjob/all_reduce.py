"""Sums the ranks of all MPI processes, and counts the hosts that they run on."""

import socket

from mpi4py import MPI

world = MPI.COMM_WORLD
total = world.allreduce(world.rank)
hosts = set(world.allgather(socket.gethostname()))
print(f"rank {world.rank}: sum={total} hosts={len(hosts)}")
