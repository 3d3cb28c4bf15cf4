"""`python docs/picture.py DEMO` redraws the README's picture from a folder that the demo wrote."""

import sys
from pathlib import Path

import numpy as np
import rasterio
from PIL import Image

HEIGHT, SIDE, TOP = 460, 354, 16  # the last two are those of the map's frame

folder = Path(sys.argv[1])
with rasterio.open(folder / "simulated-survey" / "rgb.tif") as file:
    imagery = np.where(file.dataset_mask(), file.read(), 255).transpose(1, 2, 0)
figure = Image.open(folder / "map.png")
figure.thumbnail((HEIGHT, HEIGHT), Image.Resampling.LANCZOS)
picture = Image.new("RGB", (SIDE + 2 * TOP + figure.width, HEIGHT), "white")
picture.paste(Image.fromarray(imagery).resize((SIDE, SIDE), Image.Resampling.LANCZOS), (TOP, TOP))
picture.paste(figure, (SIDE + 2 * TOP, 0))
picture.save(Path(__file__).with_name("demo.webp"), quality=85)
