"""Label files as classes and regions, and their spatial splits."""
