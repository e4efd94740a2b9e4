"""A sample kernel, which `python -m launchtune.demo` tunes."""
