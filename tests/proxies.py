"""Proxies on loopback."""

import os
import select
import socket
import threading
from contextlib import contextmanager
from socketserver import BaseRequestHandler, ThreadingTCPServer


def set_proxies(monkeypatch, **variables):
    """These proxy settings, and none of the developer's own."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


@contextmanager
def socks_proxy_to(port, greeting=b"\x05\x00"):
    """A SOCKS5 proxy that leads to one port of this machine, whichever host is asked for."""

    class Tunnel(BaseRequestHandler):
        def handle(self):
            client = self.request
            client.recv(1024)
            client.sendall(greeting)
            if not client.recv(1024):
                return
            client.sendall(b"\x05\x00\x00\x01" + bytes(6))
            with socket.create_connection(("127.0.0.1", port)) as server:
                other_end = {client: server, server: client}
                while chunk := (ready := select.select(other_end, [], [])[0][0]).recv(65536):
                    other_end[ready].sendall(chunk)

    with ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"socks5://127.0.0.1:{proxy.server_address[1]}"
        finally:
            proxy.shutdown()
