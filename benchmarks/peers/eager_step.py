"""Print the median seconds of a training step of the stock UNet++, in eager float32."""

import statistics
import sys
import time

import segmentation_models_pytorch as smp
import torch

from tussock.learning.neural.grassland.segmenting import LOSSES

batch, bands, classes, side, steps = map(int, sys.argv[1:])
images, labels = torch.randn(batch, bands, side, side), torch.randint(classes, (batch, side, side))
network = smp.UnetPlusPlus(encoder_weights=None, in_channels=bands, classes=classes)
adam, seconds = torch.optim.Adam(network.parameters(), 1e-4), []
for _ in range(steps + 1):
    start = time.perf_counter()
    adam.zero_grad()
    LOSSES["focal-dice"](network(images), labels).backward()
    adam.step()
    seconds.append(time.perf_counter() - start)
print(statistics.median(seconds[1:]))  # the first prepares kernels
