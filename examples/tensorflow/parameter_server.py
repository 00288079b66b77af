"""Fits a linear model with ParameterServerStrategy. TF_CONFIG says which part this process plays."""

import tensorflow as tf

resolver = tf.distribute.cluster_resolver.TFConfigClusterResolver()
cluster = resolver.cluster_spec()

if resolver.task_type in ("worker", "ps"):
    tf.distribute.Server(cluster, job_name=resolver.task_type, task_index=resolver.task_id, protocol="grpc").join()

strategy = tf.distribute.ParameterServerStrategy(resolver)
coordinator = tf.distribute.coordinator.ClusterCoordinator(strategy)
truth = [1.0, 2.0, 3.0]

with strategy.scope():
    weights = tf.Variable(tf.zeros(3))
assert "job:ps" in weights.device, weights.device


@tf.function
def train_step():
    inputs = tf.random.normal([64, 3])
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(tf.linalg.matvec(inputs, weights - truth)))
    weights.assign_sub(0.05 * tape.gradient(loss, weights))
    return loss


for epoch in range(1, 6):
    losses = [coordinator.schedule(train_step) for _ in range(40)]
    coordinator.join()
    print(f"epoch={epoch} loss={losses[-1].fetch():.6f}", flush=True)

error = tf.reduce_max(tf.abs(weights - truth))
assert error < 0.01, f"did not converge: error={error}"
print(f"converged: {cluster.num_tasks('worker')} workers, error={error:.6f}", flush=True)
