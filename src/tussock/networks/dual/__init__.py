"""U-Net and Swin-UNet, alone or with a second branch for coarse sensors."""
