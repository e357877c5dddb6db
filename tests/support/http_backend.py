"""A server for Terraform's http backend that can be told to refuse writes."""

import secrets
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class HttpBackend(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.states = {}
        self.locks = {}
        self.writes_to_refuse = 0
        self.recovers_on_unlock = False
        # Writes that are stored, but answered as if they had failed.
        self.answers_to_lose = 0
        self.seconds_per_write = 0
        self.release_after_refusing = False
        self.mutex = threading.Lock()

    def new_backend(self, name=None):
        address = f"http://127.0.0.1:{self.server_port}/{name or secrets.token_hex(4)}"
        return {"address": address, "lock_address": address, "unlock_address": address, "retry_max": 0}

    def state_of(self, settings):
        return self.states.get(settings["address"].rpartition("/")[2], b"").decode()


class _Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        name = self.path.partition("?")[0].lstrip("/")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        time.sleep(self.server.seconds_per_write if self.command == "POST" else 0)
        with self.server.mutex:
            status, answer = self.answer(self.server, name, body)
        self.send_response(status)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    do_GET = do_POST = do_LOCK = do_UNLOCK = handle_any  # noqa: N815

    def answer(self, server, name, body):
        if self.command == "GET":
            return (200, server.states[name]) if name in server.states else (404, b"")
        if self.command == "LOCK":
            holder = server.locks.setdefault(name, body)
            if holder is not body and server.release_after_refusing:
                server.release_after_refusing = False
                del server.locks[name]
            return (200, b"") if holder is body else (423, holder)
        if self.command == "UNLOCK":
            server.locks.pop(name, None)
            server.writes_to_refuse *= not server.recovers_on_unlock
        elif server.writes_to_refuse:
            server.writes_to_refuse -= 1
            return 403, b""
        else:
            server.states[name] = body
            if server.answers_to_lose:
                server.answers_to_lose -= 1
                return 504, b""
        return 200, b""

    def log_message(self, *_arguments):
        pass


@contextmanager
def http_backend():
    with HttpBackend() as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
