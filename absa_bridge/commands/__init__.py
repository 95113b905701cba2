"""The command line. A command parses, calls one function and prints.

It imports what it needs only when it runs, so that every command starts quickly.
"""
