"""Named recipes that fit a model to a survey and its labels."""
