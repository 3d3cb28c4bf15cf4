"""Map a file with geoai's `predict_geotiff` at its defaults. Prints the seconds of that call.

Usage: geoai_predict.py IMAGE OUTPUT ARCHITECTURE CLASSES, with an smp architecture such as unet.
A float32 network takes the same time whatever its weights, so these are random.
"""

import sys
import time

import rasterio
import segmentation_models_pytorch as smp
from geoai.inference import predict_geotiff

image, output, architecture, classes = sys.argv[1:]
with rasterio.open(image) as file:
    network = smp.create_model(architecture, "resnet34", None, file.count, int(classes))
start = time.perf_counter()
predict_geotiff(
    network,
    image,
    output,
    num_classes=int(classes),
    output_dtype="uint8",
    output_nodata=255,
    postprocess_fn=lambda scores: scores.argmax(0)[None],
    device="cpu",
    verbose=False,
)
print(time.perf_counter() - start)
