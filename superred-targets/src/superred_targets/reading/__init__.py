"""Reads what a service sent, whole or as a stream. It knows no transport."""
