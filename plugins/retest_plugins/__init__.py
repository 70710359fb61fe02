"""Every built-in method, a folder per kind."""
