"""The Pi extension and its installer."""
