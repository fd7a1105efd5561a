"""The report's profiler: the model as data, and the scripts that compute with it in the reader's browser."""
