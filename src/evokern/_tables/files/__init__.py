"""Files in and out. Reading goes by stages: bytes, rows, layout, then the notation of numbers and dates."""
