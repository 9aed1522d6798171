"""Double annotation: the workspace, and the transports that carry its work to people."""
