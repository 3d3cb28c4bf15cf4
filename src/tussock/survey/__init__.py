"""Survey files as named layers in physical units, read by window on any grid."""
