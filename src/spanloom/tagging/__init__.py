"""Tagging with a trained model, and the folder that holds one. Nothing here imports PyTorch."""
