"""The command line. Each command's module imports what is slow only when it runs."""
