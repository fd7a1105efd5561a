"""Threads, memory, caches, whole-or-nothing writes and warnings."""
