"""PyTorch modules. A network is embeddings, then an encoder, then heads."""
