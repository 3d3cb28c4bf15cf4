"""What each sensor, layer and place contributes to a model's decisions."""
