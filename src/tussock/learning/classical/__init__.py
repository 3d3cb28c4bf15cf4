"""Methods that fit a scikit-learn classifier to pixels or to regions."""
