"""Gradients that survive the export to ONNX.

TensorFlow's own use operations that ONNX lacks, such as BroadcastGradientArgs and SigmoidGrad.
These rules need only the shapes that are known when the graph is traced.
"""

from collections.abc import Callable, Mapping

import tensorflow as tf

from hullcast_training.networks.layers import Tensor

# Takes the frames' tensors. Among its outputs are `energies`, each centre's in eV.
Network = Callable[[Mapping[str, Tensor]], dict[str, Tensor]]

_SWAP = "along_bonds"


def with_bond_gradients(network: Network) -> Network:
    """A graph that also gives the slope of the cells' total energy along each bond vector."""

    def graph(inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        overrides = {operation: f"Exportable{operation}" for operation in _RULES}
        with tf.compat.v1.get_default_graph().gradient_override_map(overrides):
            outputs = network(inputs)
        energies, vectors, sizes = (
            outputs["energies"],
            inputs["bond_vectors"],
            inputs["orbit_sizes"],
        )
        if "bond_reverses" not in inputs:
            return outputs | {"gradients": tf.gradients(energies, vectors, sizes)[0]}
        # `along_bonds` hands back the slopes of the whole crystal, in which each atom counts once.
        (slopes,) = tf.gradients(energies, vectors, tf.ones_like(sizes))
        return outputs | {"gradients": slopes * tf.reshape(sizes, [-1, 1, 1])}

    return graph


def along_bonds(sent: Tensor, reverses: Tensor) -> Tensor:
    """For (centres, bonds, channels): each bond gets what was sent along its reverse."""
    return tf.gather(tf.reshape(sent, [-1, sent.shape[2]]), reverses, name=_SWAP)


def silu(values: Tensor) -> Tensor:
    return values * tf.sigmoid(values)


def bells(offsets: Tensor) -> Tensor:
    """The floor keeps denormal numbers, which are slow, out of the products that follow."""
    return tf.exp(-tf.minimum(offsets * offsets, 20.0))


def normalised(rows: Tensor) -> Tensor:
    means = (rows * rows) @ tf.fill([rows.shape[1], 1], 1 / rows.shape[1])
    return rows * tf.math.rsqrt(means + 1e-6)


def to_sites(features: Tensor, frames: Mapping[str, Tensor]) -> Tensor:
    """From (..., centres, channels) to (..., sites, channels)."""
    names = ("site_centres", "centre_sites", "centre_site_mask")
    return _gather(features, *(frames[name] for name in names))


def to_bonds(features: Tensor, frames: Mapping[str, Tensor]) -> Tensor:
    """From (..., sites, channels) to (..., centres, bonds, channels): those at each bond's end."""
    names = ("bond_sites", "site_bonds", "site_bond_mask")
    return _gather(features, *(frames[name] for name in names))


def _gather(table: Tensor, rows: Tensor, takers: Tensor, mask: Tensor) -> Tensor:
    axis = table.shape.rank - 2

    def gather(table: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        def gradient(upstream: Tensor) -> Tensor:
            flat = tf.reshape(upstream, [*table.shape[:axis], -1, table.shape[-1]])
            sums = tf.expand_dims(mask, 1) @ tf.gather(flat, takers, axis=axis)
            return tf.squeeze(sums, axis + 1)

        return tf.gather(table, rows, axis=axis), gradient

    return tf.custom_gradient(gather)(table)


def _unbroadcast(gradient: Tensor, operand: Tensor) -> Tensor:
    """Sums over the axes along which the operand was repeated.

    ONNX Runtime's ReduceSum is ten times slower than a product with ones.
    """
    sizes = (1,) * (gradient.shape.rank - operand.shape.rank) + tuple(operand.shape)
    for axis, (size, copies) in enumerate(zip(sizes, gradient.shape, strict=True)):
        if size != 1 or copies == 1:
            continue
        if copies and axis == len(sizes) - 1:
            gradient = gradient @ tf.ones((copies, 1))
        elif copies and axis == 0:
            sums = tf.ones((1, copies)) @ tf.reshape(gradient, (copies, -1))
            gradient = tf.reshape(sums, tf.concat([[1], tf.shape(gradient)[1:]], 0))
        else:
            gradient = tf.reduce_sum(gradient, axis, keepdims=True)
    extra = list(range(len(sizes) - operand.shape.rank))
    gradient = tf.squeeze(gradient, extra) if extra else gradient
    gradient.set_shape(operand.shape)
    return gradient


def _binary(rule: Callable[..., tuple[Tensor, Tensor]]) -> Callable[..., list[Tensor]]:
    def gradients(operation: tf.Operation, upstream: Tensor) -> list[Tensor]:
        operands = operation.inputs
        return list(map(_unbroadcast, rule(upstream, *operands), operands))

    return gradients


def _by_output(slope: Callable[[Tensor], Tensor]) -> Callable[..., Tensor]:
    return lambda operation, upstream: upstream * slope(operation.outputs[0])


def _sum(operation: tf.Operation, upstream: Tensor) -> tuple[Tensor, None]:
    operand, axis = operation.inputs
    if not operation.get_attr("keep_dims"):
        upstream = tf.expand_dims(upstream, int(tf.get_static_value(axis).item()))
    spread = tf.broadcast_to(upstream, tf.shape(operand))
    spread.set_shape(operand.shape)
    return spread, None


def _mean(operation: tf.Operation, upstream: Tensor) -> tuple[Tensor, None]:
    operand, axis = operation.inputs
    return _sum(operation, upstream / operand.shape[int(tf.get_static_value(axis).item())])


def _maximum(upstream: Tensor, left: Tensor, right: Tensor) -> tuple[Tensor, Tensor]:
    to_left = upstream * tf.cast(left > right, upstream.dtype)
    return to_left, upstream - to_left


def _concatenation(operation: tf.Operation, upstream: Tensor) -> list[Tensor]:
    *parts, axis = operation.inputs
    axis = int(tf.get_static_value(axis))
    return [*tf.split(upstream, [part.shape[axis] for part in parts], axis), None]


def _matrix_product(operation: tf.Operation, upstream: Tensor) -> list[Tensor]:
    """Only the left operand may be marked as transposed."""
    left, right = operation.inputs
    if operation.get_attr("adj_x"):
        slopes = tf.matmul(right, upstream, transpose_b=True), left @ upstream
    else:
        slopes = tf.matmul(upstream, right, transpose_b=True), tf.matmul(left, upstream, True)
    return list(map(_unbroadcast, slopes, (left, right)))


def _swap(operation: tf.Operation, upstream: Tensor) -> tuple[Tensor, None, None]:
    """Swapping every bond with its reverse undoes itself, and so is its own gradient."""
    assert _SWAP in operation.name, "other gathers need a gradient of their own"
    width = upstream.shape[2]
    return tf.reshape(along_bonds(upstream, operation.inputs[1]), [-1, width]), None, None


def _product(operation: tf.Operation, upstream: Tensor) -> list[Tensor | None]:
    """Squares and SiLUs are common, and take fewer passes as a whole."""
    left, right = operation.inputs
    if left is right:
        slope = upstream * left
        return [slope, slope]
    if right.op.type == "Sigmoid" and right.op.inputs[0] is left:
        value = operation.outputs[0]
        return [upstream * (right + value - value * right), None]
    return list(map(_unbroadcast, (upstream * right, upstream * left), (left, right)))


_RULES: dict[str, Callable[..., object]] = {
    "AddV2": _binary(lambda upstream, a, b: (upstream, upstream)),
    "Sub": _binary(lambda upstream, a, b: (upstream, -upstream)),
    "Mul": _product,
    "RealDiv": _binary(lambda upstream, a, b: (upstream / b, -upstream * a / (b * b))),
    "Maximum": _binary(_maximum),
    # Its floor only keeps denormal numbers away, where the slope is nil in any case.
    "Minimum": lambda _, upstream: (upstream, None),
    "BatchMatMulV2": _matrix_product,
    "GatherV2": _swap,
    "Sigmoid": _by_output(lambda y: y * (1.0 - y)),
    "Sqrt": _by_output(lambda y: 0.5 / y),
    "Rsqrt": _by_output(lambda y: -0.5 * y * y * y),
    "Relu": _by_output(lambda y: tf.cast(y > 0.0, y.dtype)),
    "Sum": _sum,
    "Mean": _mean,
    "ConcatV2": _concatenation,
}
for _operation, _rule in _RULES.items():
    tf.RegisterGradient(f"Exportable{_operation}")(_rule)
