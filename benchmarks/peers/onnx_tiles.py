"""Map a file with a plain ONNX Runtime tile loop. Prints the seconds after start-up.

Usage: onnx_tiles.py MODEL.onnx IMAGE OUTPUT TILE OVERLAP
"""

import os
import sys
import time

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
import rasterio

model, image, output = sys.argv[1:4]
tile, overlap = map(int, sys.argv[4:6])
session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
name = session.get_inputs()[0].name
start = time.perf_counter()
ramp = np.minimum(np.arange(1, tile + 1, dtype=np.float32) / (overlap + 1), 1)
weights = np.outer(*[np.minimum(ramp, ramp[::-1])] * 2)
with rasterio.open(image) as source:
    values, profile = source.read(out_dtype="float32"), source.profile
_, height, width = values.shape
values = np.pad(values, [(0, 0), (0, tile), (0, tile)])
sums = np.zeros((session.get_outputs()[0].shape[1], *values.shape[1:]), np.float32)
for row in range(0, height - overlap, tile - overlap):
    for col in range(0, width - overlap, tile - overlap):
        part = np.s_[:, row : row + tile, col : col + tile]
        sums[part] += weights * session.run(None, {name: values[part][None]})[0][0]
with rasterio.open(output, "w", **{**profile, "count": 1, "dtype": "uint8"}) as target:
    target.write(sums[:, :height, :width].argmax(0).astype(np.uint8), 1)
print(time.perf_counter() - start)
