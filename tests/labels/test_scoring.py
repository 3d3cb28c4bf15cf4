import numpy as np
from labels.fieldwork import Field, frame, labelled, plot, scattered, utm_grid, write_mask
from sklearn.metrics import confusion_matrix

from tussock.labels.opening import open_labels, survey_ground
from tussock.labels.sampling import sample_pixels
from tussock.labels.splits import plan_split
from tussock.labels.tally import tally
from tussock.maps.metrics import Metrics
from tussock.survey.opening import open_survey


def reading(predicted, grid):
    return lambda scene, window: predicted[window.slices_in(grid.window)]


def test_the_tally_counts_each_labelled_and_mapped_pixel_once():
    grid = utm_grid(600, 600)
    labels = open_labels(scattered(300, side=600, size=20), [Field(grid)])
    predicted = np.random.default_rng(0).integers(-1, 3, grid.shape)
    reference = labels.read(0, grid.window).classes
    scored = (reference >= 0) & (predicted >= 0)
    found = tally(labels, reading(predicted, grid))
    assert (found.by_pixel.counts == confusion_matrix(reference[scored], predicted[scored])).all()
    assert found.unmapped == ((reference >= 0) & (predicted < 0)).sum()
    assert ((found + found).by_region.counts == 2 * found.by_region.counts).all()


def test_regions_vote_with_all_their_pixels_even_when_covered():
    grid = utm_grid(20, 300)
    plots = [plot(250, 0, 10), plot(250, 0, 10), plot(256, 0, 4), plot(0, 0), plot(20, 0)]
    labels = labelled(list("aaabb"), plots, grid)
    predicted = np.zeros(grid.shape, int)
    predicted[:, 256:], predicted[:, 20:30] = 1, -1
    found = tally(labels, reading(predicted, grid))
    assert found.votes.tolist() == [[0, 0, 0], [1, 0, 0], [2, 0, 1], [3, 1, 0]]
    assert labels.read(0, grid.window).region(0).sum() == 100
    assert labels.read(0, grid.window).regions[0, 257] == 2


def test_sampled_pixels_are_distinct_balanced_and_never_over_no_data(tmp_path):
    grid = utm_grid(300, 300)
    position = np.arange(1, 90_001, dtype=np.float32).reshape(grid.shape)
    position[:, :10] = -1
    survey = open_survey(write_mask(tmp_path / "image.tif", position, grid, nodata=-1))
    plots = frame(["a", "b", "a"], [plot(0, 0, 280), plot(290, 290), plot(5, 5, 50)])
    labels = open_labels(plots, survey_ground(survey))
    values, classes, regions = sample_pixels(survey, labels, survey.layers(), per_class=500, seed=0)
    assert np.bincount(classes).tolist() == [500, 16]
    places = values[:, 0].astype(int) - 1
    assert len(set(places)) == 516
    whole = labels.read(0, grid.window)
    assert (whole.classes.ravel()[places] == classes).all()
    assert (whole.regions.ravel()[places] == regions).all()
    assert labels.findings.pixels_without_data == 2800


def test_a_png_mask_follows_its_image_to_another_resolution(tmp_path):
    image = write_mask(tmp_path / "image.tif", np.ones((40, 40), np.float32), utm_grid(40, 40))
    mask = write_mask(tmp_path / "m.png", np.repeat(np.uint8([[1], [2]]), 20, 0).repeat(40, 1))
    labels = open_labels(mask, survey_ground(open_survey(image, resolution=2)))
    assert labels.class_pixels.tolist() == [200, 200]


def metrics_of(labels, predicted, grid):
    split = plan_split(labels, 0, 0).description
    return Metrics.of(tally(labels, reading(predicted, grid)), labels.classes, split)


def test_a_large_polygon_is_never_resampled_in_parts():
    grid = utm_grid(600, 1300)
    labels = labelled(list("ab"), [plot(0, 0, 600), plot(700, 0, 600)], grid)
    metrics = metrics_of(labels, np.random.default_rng(0).integers(0, 2, grid.shape), grid)
    assert (metrics.intervals.unit, metrics.intervals.units) == ("regions", 2)
    assert metrics.intervals.classes[0].producers_accuracy is None
    assert metrics.intervals.overall_accuracy.high - metrics.intervals.overall_accuracy.low > 0.3
    assert metrics.boundaries is None


def test_pixels_near_another_class_are_scored_apart():
    grid = utm_grid(40, 400)
    # The classes meet on a border of the labels' blocks, and a gap of 2 parts the last two.
    labels = labelled(
        list("aba"), [plot(0, 0, 256, 40), plot(256, 0, 44, 40), plot(302, 0, 98, 40)], grid
    )
    predicted = np.zeros(grid.shape, int)
    predicted[:, 258:300] = 1
    found = metrics_of(labels, predicted, grid).boundaries
    assert found.near.confusion == [[8 * 40, 0], [2 * 40, 6 * 40]]
    assert found.elsewhere.overall_accuracy == 1
