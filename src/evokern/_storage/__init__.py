"""Model files and checkpoints: the archive, the codec, and the records that are the format."""
