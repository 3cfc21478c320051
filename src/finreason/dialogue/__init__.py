"""Yadav et al.: SFT and three kinds of DPO on ConvFinQA."""
