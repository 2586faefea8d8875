"""Cross-validated prediction on a folder of tables."""
