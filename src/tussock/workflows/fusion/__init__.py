"""The steps of `tussock fuse`."""
