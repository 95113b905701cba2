"""The web console: pages rendered on the server, each over the same operations as the command line."""
