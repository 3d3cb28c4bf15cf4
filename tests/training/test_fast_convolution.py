"""Winograd's convolution in training, against PyTorch's own in double precision."""

import copy
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st

from tussock.training.fast_convolution import Convolution
from tussock.training.substituting import WinogradConvolutions
from tussock.winograd.suiting import suits

pytestmark = pytest.mark.skipif(not suits((16, 16, 3, 3), 1e6), reason="it is for x86 processors")
LAYOUTS = [torch.contiguous_format, torch.channels_last]


def with_gradients(function, gradient, *inputs):
    inputs = [each.detach().requires_grad_() for each in inputs]
    result = function(*inputs)
    return result, *torch.autograd.grad(result, inputs, gradient)


def close(found, expected):
    for one, other in zip(found, expected, strict=True):
        torch.testing.assert_close(
            one.double(), other, rtol=0, atol=3e-5 * other.abs().max().item()
        )


@given(
    count=st.integers(1, 3),
    channels=st.tuples(*[st.sampled_from([16, 32, 48])] * 2),
    sides=st.tuples(*[st.integers(1, 21)] * 2),
    layout=st.sampled_from(LAYOUTS),
    threads=st.integers(1, 2),
)
@example(2, (64, 32), (70, 61), torch.channels_last, 2)  # in several blocks
def test_it_and_its_gradients_are_the_plain_ones(count, channels, sides, layout, threads):
    torch.manual_seed(0)
    # Parts of wider tensors, as joining and splitting leave them.
    images, gradient = (
        torch.randn(count, size + 3, *sides).contiguous(memory_format=layout)[:, 3:]
        for size in channels
    )
    filters = torch.randn(*channels[::-1], 3, 3).contiguous(memory_format=layout)
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        found = with_gradients(Convolution.apply, gradient, images, filters)
    finally:
        torch.set_num_threads(before)
    doubles = (each.double() for each in (gradient, images, filters))
    close(found, with_gradients(lambda x, w: torch.conv2d(x, w, padding=1), *doubles))


@pytest.mark.parametrize(
    ("options", "replaced"),
    [
        ({}, True),
        ({"bias": False}, True),
        ({"stride": 2}, False),
        ({"padding": 0}, False),
        ({"dilation": 2}, False),
        ({"groups": 2}, False),
        ({"kernel_size": 5}, False),
        ({"out_channels": 5}, False),
        ({"padding_mode": "reflect"}, False),
    ],
)
def test_only_plain_convolutions_are_replaced(options, replaced, monkeypatch):
    torch.manual_seed(0)
    usual = {"in_channels": 32, "out_channels": 32, "kernel_size": 3, "padding": 1}
    layer, images, calls = torch.nn.Conv2d(**usual | options), torch.randn(2, 32, 12, 13), []
    layer.to(memory_format=torch.channels_last)
    exact, apply = copy.deepcopy(layer).double(), Convolution.apply
    monkeypatch.setattr(Convolution, "apply", lambda *inputs: calls.append(1) or apply(*inputs))
    with WinogradConvolutions():
        total = layer(images).relu_().sum()
    found = torch.autograd.grad(total, list(layer.parameters()))
    expected = torch.autograd.grad(exact(images.double()).relu().sum(), list(exact.parameters()))
    assert bool(calls) == replaced
    close(found, expected)


@pytest.mark.parametrize("images_layout", LAYOUTS)
@pytest.mark.parametrize("filters_layout", LAYOUTS)
def test_the_result_lies_in_memory_as_pytorchs_does(images_layout, filters_layout):
    layer = torch.nn.Conv2d(16, 16, 3, padding=1).to(memory_format=filters_layout)
    images = torch.zeros(2, 16, 20, 20).contiguous(memory_format=images_layout)
    with WinogradConvolutions():
        found = layer(images)
    assert found.stride() == layer(images).stride()


def test_a_gradient_has_gradients_of_its_own():
    def slope(convolve, images, filters):
        total = convolve(images, filters).square().sum()
        return torch.autograd.grad(total, images, create_graph=True)[0]

    torch.manual_seed(0)
    tensors = torch.randn(1, 16, 9, 7), torch.randn(1, 16, 9, 7), torch.randn(32, 16, 3, 3)
    plain = partial(slope, partial(torch.conv2d, padding=1))
    found = with_gradients(partial(slope, Convolution.apply), *tensors)
    close(found, with_gradients(plain, *(each.double() for each in tensors)))


def test_threads_may_train_at_once():
    torch.manual_seed(0)
    images, filters = torch.randn(8, 1, 16, 40, 40), torch.randn(16, 16, 3, 3)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda each: Convolution.apply(each, filters), images))
    close(found, [torch.conv2d(each.double(), filters.double(), padding=1) for each in images])
