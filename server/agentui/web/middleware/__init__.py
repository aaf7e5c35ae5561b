"""ASGI middleware: authentication, the body size limit and idle shutdown."""
