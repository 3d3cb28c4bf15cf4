"""Class maps as files: their legend, their areas and their scores."""
