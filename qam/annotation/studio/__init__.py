"""Label Studio: the local server, the client, and the tasks that pass between it and a workspace."""
