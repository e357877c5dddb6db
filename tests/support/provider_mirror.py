"""A network mirror of real providers on loopback, which counts its downloads."""

import hashlib
import io
import json
import ssl
import subprocess
import threading
import zipfile
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .programs import MIRROR, program


@cache
def archive(directory):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as packed:
        for file in directory.iterdir():
            packed.write(file, file.name)
    return content.getvalue()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, _slash, name = self.path.lstrip("/").rpartition("/")
        versions = {path.name: next(path.iterdir()) for path in (MIRROR / provider).iterdir()}
        version, _dot, kind = name.rpartition(".")
        if name == "index.json":
            body = json.dumps({"versions": {version: {} for version in versions}}).encode()
        elif kind == "json":
            checksum = f"zh:{hashlib.sha256(archive(versions[version])).hexdigest()}"
            body = json.dumps(
                {"archives": {versions[version].name: {"url": f"{version}.zip", "hashes": [checksum]}}}
            ).encode()
        else:
            self.server.downloads.append(f"{provider.rpartition('/')[2]} {version}")
            body = archive(versions[version])
        self.send_response(200)
        self.send_header("Content-Type", f"application/{kind}")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_arguments):
        pass


@contextmanager
def provider_mirror(directory, environment):
    """Points `environment` at the mirror, and yields the list of downloads."""
    certificate, key = directory / "mirror.crt", directory / "mirror.key"
    request = [
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-subj",
        "/CN=mirror",
        "-addext",
        "subjectAltName=IP:127.0.0.1",
    ]
    subprocess.run(
        [program("openssh", "openssl"), *request, "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.socket, server.downloads = context.wrap_socket(server.socket, server_side=True), []
        settings = (
            f'provider_installation {{\nnetwork_mirror {{\nurl = "https://127.0.0.1:{server.server_port}/"\n}}\n}}\n'
        )
        (directory / "mirror.tfrc").write_text(settings)
        environment.update(TF_CLI_CONFIG_FILE=str(directory / "mirror.tfrc"), SSL_CERT_FILE=str(certificate))
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.downloads
        finally:
            server.shutdown()
