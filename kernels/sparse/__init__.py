"""Batched CSR SpMM."""
