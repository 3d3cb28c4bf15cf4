"""The grassland paper's methods: four segmenters, four fusion networks, and their chains."""
