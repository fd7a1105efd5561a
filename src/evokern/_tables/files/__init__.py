"""The stages of reading a file: bytes, rows, layout, then the notation of numbers and dates."""
