"""What there is to choose from, apart from the code, so that listing it needs no scikit-learn."""

SCHEMES = (
    "direct",
    *(f"{stages}-{name}" for stages in ("os", "ts") for name in ("spa", "mrmr", "relieff")),
)
CLASSIFIERS = ("svm", "knn", "lr")
MAX_FEATURES = 20
