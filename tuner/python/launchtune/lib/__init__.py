"""The native module, beside the libraries that the command loads into programs."""
