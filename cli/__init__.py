"""The command line: a module a command. Each imports what it needs only when it runs."""
