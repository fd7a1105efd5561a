"""Setting a kernel's constants by gradient."""
