"""One module per command: it parses options, calls the library and renders the result."""
