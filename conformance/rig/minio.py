"""A MinIO server of a test's own."""

import shutil
import subprocess
from pathlib import Path
from typing import Self

import requests
from pyarrow.fs import S3FileSystem

from rig.certificate import Certificate
from rig.paths import cache_dir
from rig.ports import reserve_port
from rig.programs import wait_until
from rig.server import PATIENCE_SECONDS

_ACCESS_KEY, _SECRET_KEY, _REGION = "icefork-test", "icefork-test-secret", "us-east-1"


class MinIO:
    """S3 on a free loopback port, with one empty bucket. `environment` points an AWS SDK at it."""

    def __init__(self, home: Path, bucket: str, tls: Certificate | None = None) -> None:
        address = f"127.0.0.1:{reserve_port()}"
        self.endpoint = f"{'https' if tls else 'http'}://{address}"
        self._authority = str(tls.authority) if tls else None
        self.environment = {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_REGION": _REGION,
            "AWS_ACCESS_KEY_ID": _ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": _SECRET_KEY,
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        if tls:
            self.environment["AWS_CA_BUNDLE"] = str(tls.authority)
            (certs := home / ".minio/certs").mkdir(parents=True)
            shutil.copy(tls.cert, certs / "public.crt")
            shutil.copy(tls.key, certs / "private.key")
        self._process = subprocess.Popen(
            [cache_dir() / "minio/bin/minio", "server", "--quiet", "--address", address, home / "data"],
            env={"HOME": str(home), "MINIO_ROOT_USER": _ACCESS_KEY, "MINIO_ROOT_PASSWORD": _SECRET_KEY}
            | dict.fromkeys(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"], "off"),
            stdin=subprocess.DEVNULL,
        )
        try:
            wait_until(self._is_ready)
            self.files = S3FileSystem(
                endpoint_override=self.endpoint,
                region=_REGION,
                access_key=_ACCESS_KEY,
                secret_key=_SECRET_KEY,
                allow_bucket_creation=True,
                tls_ca_file_path=self._authority,
            )
            self.files.create_dir(bucket)
        except BaseException:
            self.__exit__()
            raise

    def _is_ready(self) -> bool:
        try:
            return requests.get(
                f"{self.endpoint}/minio/health/cluster", verify=self._authority or True, timeout=PATIENCE_SECONDS
            ).ok
        except requests.ConnectionError:
            return False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()
