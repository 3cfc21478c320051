"""Loading, training and decoding under a hardware profile."""
