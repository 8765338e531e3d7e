"""One module for each command. Each imports what is heavy when it runs."""
