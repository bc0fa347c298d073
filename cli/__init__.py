"""The pi-lookout command: parse, call, print."""
