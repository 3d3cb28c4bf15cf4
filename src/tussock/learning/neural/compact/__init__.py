"""The compact network, planned from the data, and all that `auto` adds to it."""
