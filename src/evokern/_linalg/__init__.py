"""LAPACK, triangles and the inverses of kernel systems."""
