"""A scratch certificate for 127.0.0.1."""

import ssl
import subprocess
from pathlib import Path

REQUEST = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=bench"
    " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
)


def make(folder: Path) -> tuple[ssl.SSLContext, Path]:
    """Gives the server's context, and a file of roots for the client."""
    key, certificate, roots = folder / "key.pem", folder / "certificate.pem", folder / "roots.pem"
    subprocess.run([*REQUEST.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    # The system's roots too, since reading those is part of a real first request.
    system = ssl.get_default_verify_paths().cafile
    roots.write_bytes((Path(system).read_bytes() if system else b"") + certificate.read_bytes())
    return context, roots
