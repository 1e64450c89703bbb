import pytest
import torch
from torch.nn import functional

from pcc_ros.models.blocks import Morphing
from pcc_ros.models.edges import EdgeConvolution
from pcc_ros.models.products import ACTIVATIONS, for_any_batch, linear
from pcc_ros.ops.dense import dense


def assert_same_value_and_gradients(actual, expected, inputs):
    gradient = torch.randn_like(expected)
    results = ([output, *torch.autograd.grad(output, inputs, gradient)] for output in (actual, expected))
    for ours, theirs in zip(*results, strict=True):
        torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-4 * theirs.abs().max().item())


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_a_large_product_equals_torchs(activation):
    inputs = [torch.randn(shape, requires_grad=True) for shape in ((3, 64, 300), (48, 64), (48,))]
    x, weight, bias = inputs
    expected = ACTIVATIONS[activation](functional.linear(x.mT, weight, bias))
    with torch.no_grad():
        torch.testing.assert_close(linear(x.mT, weight, bias, activation), expected, rtol=0, atol=1e-4)
    assert_same_value_and_gradients(linear(x.mT, weight, bias, activation), expected, inputs)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("outputs", [12, 48])
def test_a_weight_laid_out_for_any_batch_gives_the_same_product_and_gradients(activation, outputs):
    x, weight, bias = torch.randn(3, 64, 300), torch.randn(outputs, 64, requires_grad=True), torch.randn(outputs)
    expected = ACTIVATIONS[activation](functional.linear(x.mT, weight, bias))
    with torch.no_grad():
        torch.testing.assert_close(linear(x.mT, for_any_batch(weight), bias, activation), expected, rtol=0, atol=1e-4)
    assert_same_value_and_gradients(linear(x.mT, for_any_batch(weight), bias, activation), expected, [weight])


@pytest.mark.parametrize("rows", [0, 1, 8, 13])
@pytest.mark.parametrize("outputs", [16, 32, 80])
@pytest.mark.parametrize("biased", [False, True])
def test_the_dense_kernel_equals_torch_at_every_edge_of_a_tile(rows, outputs, biased):
    x, weight, bias = torch.randn(rows, 21), torch.randn(outputs, 21), torch.randn(outputs) if biased else None
    x[3:4, 5] = torch.nan
    expected = functional.linear(x, weight, bias)
    for rectified in (False, True):
        found = dense(x, for_any_batch(weight), bias, rectified)
        torch.testing.assert_close(found, expected.relu() if rectified else expected, equal_nan=True)


def test_edge_convolution_equals_its_definition():
    layer, keys = EdgeConvolution(6, 8), torch.randn(2, 30, 6, requires_grad=True)
    torch.nn.init.normal_(layer.norm.weight)
    queries, neighbours = keys[:, :10], torch.rand(2, 10, 30).argsort(2)[..., :5]
    own = queries[:, :, None].expand(-1, -1, 5, -1)
    edges = layer.edge(torch.cat([keys[torch.arange(2)[:, None, None], neighbours] - own, own], 3))
    expected = functional.leaky_relu(layer.norm(edges.movedim(3, 1)), 0.2).amax(3).mT
    assert_same_value_and_gradients(layer(queries, keys, neighbours), expected, [keys, *layer.parameters()])


@pytest.mark.parametrize("training", [False, True])
def test_morphing_equals_its_definition(training):
    morphing = Morphing(8, (16, 8), 3).train(training)
    summary, features = torch.randn(2, 8), torch.randn(2, 5, 8, requires_grad=True)
    scales, shifts = morphing.scales(summary).split((16, 8), 1), morphing.shifts(features).split((16, 8), 2)
    patches = morphing.grid.expand(10, 9, 2)
    for layer, norm, scale, shift in zip(morphing.layers, morphing.norms, scales, shifts, strict=True):
        unit = functional.instance_norm(layer(patches).mT).unflatten(0, (2, 5))
        patches = norm((unit * scale[:, None, :, None] + shift[..., None]).flatten(0, 1)).relu().mT
    expected = morphing.out(patches).tanh().unflatten(0, (2, 5))
    assert_same_value_and_gradients(morphing(summary, features), expected, [features, morphing.layers[1].weight])
