"""Installs and starts the JVM engines, and tests the built binary with them."""
