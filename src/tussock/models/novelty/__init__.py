"""Where the imagery is unlike anything labelled."""
