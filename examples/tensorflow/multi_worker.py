"""Fits a linear model with MultiWorkerMirroredStrategy, which reads TF_CONFIG."""

import tensorflow as tf

strategy = tf.distribute.MultiWorkerMirroredStrategy()
rank, world = strategy.cluster_resolver.task_id, strategy.num_replicas_in_sync

# Each worker sees only one of the features, so no worker can learn the model alone.
truth = tf.range(1.0, world + 1)
inputs = tf.random.normal([128, 1], seed=rank) * tf.one_hot(rank, world)
targets = tf.linalg.matvec(inputs, truth)

with strategy.scope():
    weights = tf.Variable(tf.zeros(world), aggregation=tf.VariableAggregation.SUM)


@tf.function
def train_step():
    def descend():
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(tf.linalg.matvec(inputs, weights) - targets))
        weights.assign_sub(0.1 * tape.gradient(loss, weights))
        return loss

    return strategy.reduce("MEAN", strategy.run(descend), axis=None)


for step in range(1, 101):
    loss = train_step()
    if rank == 0 and step % 20 == 0:
        print(f"step={step} loss={loss:.6f}", flush=True)

error = tf.reduce_max(tf.abs(weights - truth))
assert error < 0.01, f"did not converge: error={error}"
print(f"converged: rank {rank} of {world}, error={error:.6f}", flush=True)
