# The GPU engine: a driver that forwards to the real one.
