"""One small function per rule, and the status of each claim."""
