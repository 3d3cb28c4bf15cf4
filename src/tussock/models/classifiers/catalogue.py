"""The predictors of this package, by their kind in the model file."""

PREDICTORS = {
    "pixels": "tussock.models.classifiers.pixels:PixelPredictor",
    "regions": "tussock.models.classifiers.regions:RegionPredictor",
}
