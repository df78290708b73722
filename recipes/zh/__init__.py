"""The ready-made tagger. Its card is src/spanloom/loading/zh/CARD.md."""
