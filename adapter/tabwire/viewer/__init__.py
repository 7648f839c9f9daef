"""The web page through which a person uses a browser on a machine with no display."""
