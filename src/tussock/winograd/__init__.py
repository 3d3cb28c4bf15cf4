"""3 × 3 convolutions on a CPU, with a quarter of the multiplications."""
