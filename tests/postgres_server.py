"""A throw-away PostgreSQL with pgvector. Standard library only, since noxfile.py imports it.

`python -m tests.postgres_server` prints a server's URL and keeps it up until interrupted.
"""

import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

VARIABLE = "BOUNDARY_TEST_POSTGRES"
# Not under a home folder, which the server's user could not enter when the tests run as root.
INSTALLED = Path(tempfile.gettempdir(), f"boundary-gate-postgres-{os.getuid()}")


def binaries(folder=None):
    """Return the folder of a PostgreSQL that has pgvector, installed from conda-forge if need be."""
    on_path = shutil.which("postgres")
    for candidate in (folder, on_path and Path(on_path).resolve().parent, INSTALLED / "bin"):
        if candidate and _has_pgvector(Path(candidate)):
            return Path(candidate)
    if not shutil.which("micromamba"):
        raise RuntimeError("These tests need PostgreSQL with pgvector on PATH, or micromamba to install it.")
    _run(["micromamba", "create", "-yq", "-p", INSTALLED, "-c", "conda-forge", "postgresql", "pgvector"])
    return INSTALLED / "bin"


class Server:
    def __init__(self, programs, folder):
        self._programs, self._folder = programs, folder
        self._process = None
        # PostgreSQL refuses to run as root.
        nobody = pwd.getpwnam("nobody") if os.getuid() == 0 else None
        self._user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []} if nobody else {}
        password = secrets.token_hex(12)
        (folder / "password").write_text(password)
        if nobody:
            for path in (folder, folder / "password"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        options = ["-U", "postgres", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-locale"]
        _run([programs / "initdb", "-D", "data", "--no-sync", *options], cwd=folder, **self._user)
        with socket.create_server(("127.0.0.1", 0)) as vacant:
            self._port = str(vacant.getsockname()[1])
        self.url = f"postgresql://postgres:{password}@127.0.0.1:{self._port}/postgres"

    def start(self):
        address = ["-h", "127.0.0.1", "-p", self._port]
        command = [self._programs / "postgres", "-D", "data", "-k", "", "-N", "300", *address]
        log = self._folder / "log"
        with log.open("ab") as output:
            self._process = subprocess.Popen(command, cwd=self._folder, stderr=output, **self._user)
        deadline = time.monotonic() + 120
        while subprocess.run([self._programs / "pg_isready", "-q", *address]).returncode:
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"PostgreSQL did not start:\n{log.read_text()}")
            time.sleep(0.05)

    def stop(self):
        """Stop at once, as in a crash: the next start recovers from the write-ahead log."""
        if self._process:
            self._process.send_signal(signal.SIGQUIT)
            self._process.wait()


@contextmanager
def own_server(folder=None):
    """Yield a running `Server`, for a test that stops and starts it."""
    with tempfile.TemporaryDirectory(prefix="boundary-pg-") as scratch:
        server = Server(binaries(folder), Path(scratch))
        try:
            server.start()
            yield server
        finally:
            server.stop()


@contextmanager
def postgres_server(folder=None):
    """Yield the URL of a new server on loopback. `folder` may hold its programs."""
    with own_server(folder) as server:
        yield server.url


@contextmanager
def fresh_database(server_url=None):
    """Yield the URL of an empty database, by default on the server that the environment names."""
    import psycopg

    server_url = server_url or os.environ.get(VARIABLE)
    if not server_url:
        raise RuntimeError(f"Set {VARIABLE}. `python -m tests.postgres_server` starts a server.")
    name = f"test_{secrets.token_hex(8)}"
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    try:
        yield urlsplit(server_url)._replace(path=f"/{name}").geturl()
    finally:
        with psycopg.connect(server_url, autocommit=True) as connection:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


def _has_pgvector(programs):
    if not ((programs / "postgres").exists() and (programs / "pg_config").exists()):
        return False
    return Path(_run([programs / "pg_config", "--sharedir"]).strip(), "extension", "vector.control").exists()


def _run(command, **keywords):
    done = subprocess.run(command, capture_output=True, text=True, **keywords)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), postgres_server() as url:
        print(url, flush=True)
        while True:
            time.sleep(3600)
