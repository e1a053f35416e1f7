"""A certificate for loopback, from an authority of a test's own."""

import subprocess
from pathlib import Path


class Certificate:
    """Three PEM files in `folder`, made by openssl."""

    def __init__(self, folder: Path) -> None:
        self.authority, self.cert, self.key = (folder / f"{name}.pem" for name in ("authority", "cert", "key"))
        authority_key = folder / "authority-key.pem"
        _issue("authority", self.authority, authority_key, "-addext", "keyUsage=critical,keyCertSign")
        _issue(
            *("server", self.cert, self.key, "-CA", self.authority, "-CAkey", authority_key),
            *("-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=critical,CA:FALSE"),
        )


def _issue(name: str, cert: Path, key: Path, *flags: str | Path) -> None:
    new_key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", str(key)]
    subprocess.run(
        ["openssl", "req", "-x509", "-subj", f"/CN={name}", "-days", "2", "-out", cert, *new_key, *flags],
        check=True,
        capture_output=True,
    )
