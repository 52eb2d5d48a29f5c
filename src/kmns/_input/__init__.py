"""Reads and checks what the caller passes."""
