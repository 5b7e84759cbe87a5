"""The built-in methods. Each file that does not start with an underscore registers itself."""
