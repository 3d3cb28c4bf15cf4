"""The dual-branch methods: one fine image, with coarse sensors on their own grid."""
