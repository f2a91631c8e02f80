"""Real servers on loopback, each behind a relay that can kill it in the middle of a write."""

import glob
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Thread

import psutil
import pytest
import sqlalchemy as sa

PASSWORD, ACCESS_KEY = "s3cret-word", "dummy-access-key"
FOLDERS = [os.environ["PATH"], "/usr/sbin", *glob.glob("/usr/lib/postgresql/*/bin")]  # noqa: PTH207
USER = "nobody" if os.geteuid() == 0 else None  # The databases refuse to run as root.
SECONDS_TO_START = 120


def program(name):
    return shutil.which(name, path=os.pathsep.join(FOLDERS)) or pytest.skip(f"needs {name}")


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Relay(BaseRequestHandler):
    def handle(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.server.target.own_port)) as upstream:
            for end in (upstream, self.request):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            Thread(target=self.forward, args=(upstream, self.request, lambda size: None), daemon=True).start()
            self.forward(self.request, upstream, self.server.target.received)

    def forward(self, source, sink, tell):
        with suppress(OSError):
            while data := source.recv(16_384):
                sink.sendall(data)
                tell(len(data))
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)


class Server:
    user, bytes_to_live = USER, None

    @classmethod
    @contextmanager
    def serving(cls):
        with tempfile.TemporaryDirectory() as folder, ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
            server = relay.target = cls()
            relay.daemon_threads = True
            server.folder, server.port, (server.own_port,) = Path(folder), relay.server_address[1], free_ports(1)
            server.folder.chmod(0o777)
            server.command = server.prepare()
            Thread(target=relay.serve_forever, daemon=True).start()
            try:
                server.start()
                yield server
            finally:
                server.kill()
                relay.shutdown()

    def spawn(self, *command):
        with (self.folder / "log").open("a") as log:
            return psutil.Popen(command, cwd=self.folder, user=self.user, stdout=log, stderr=subprocess.STDOUT)

    def start(self):
        self.process, deadline = self.spawn(*self.command), time.monotonic() + SECONDS_TO_START
        while True:
            try:
                return self.probe()
            except Exception:
                assert self.process.poll() is None, (self.folder / "log").read_text()
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.2)

    def kill(self):
        with suppress(psutil.NoSuchProcess):
            self.process.suspend()  # It must not replace the children that are killed.
            for process in [*self.process.children(recursive=True), self.process]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self.process.wait()

    def received(self, size):
        if self.bytes_to_live is not None:
            self.bytes_to_live -= size
            if self.bytes_to_live < 0:
                self.bytes_to_live = None
                self.kill()

    @contextmanager
    def killed_after(self, size):
        """Kill the server once it has been sent this many bytes, and start it again afterwards."""
        self.bytes_to_live = size
        try:
            yield
            assert self.bytes_to_live is None, "the write ended before the kill"
        finally:
            self.bytes_to_live = None
            self.kill()
            self.start()


class Database(Server):
    @property
    def address(self):
        return f"{self.scheme}://planner@127.0.0.1:{self.port}/{self.name}"

    def execute(self, sql, *parameters):
        url = sa.make_url(self.address).set(f"{self.scheme}+{self.driver}", password=PASSWORD)
        with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
            result = connection.exec_driver_sql(sql, *parameters)
            return [tuple(row) for row in result] if result.returns_rows else None

    def probe(self):
        self.execute("SELECT 1")


class PostgreSQL(Database):
    scheme, driver, name = "postgresql", "psycopg", "postgres"

    def prepare(self):
        (self.folder / "password").write_text(PASSWORD)
        options = ["--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-sync"]
        assert not self.spawn(program("initdb"), "-D", "data", "-U", "planner", *options).wait()
        return [program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(self.own_port), "-k", "", "-F"]


class MariaDB(Database):
    scheme, driver, name = "mariadb", "pymysql", "planning"

    def prepare(self):
        options = ["--no-defaults", f"--datadir={self.folder}/data", "--innodb-log-file-size=8M", "--skip-name-resolve"]
        assert not self.spawn(program("mariadb-install-db"), *options, "--skip-test-db").wait()
        (self.folder / "setup.sql").write_text(
            "CREATE DATABASE IF NOT EXISTS planning CHARACTER SET utf8mb4;\n"
            f"GRANT ALL ON planning.* TO planner@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';\n"
        )
        options += [f"--init-file={self.folder}/setup.sql", f"--socket={self.folder}/socket"]
        return [program("mariadbd"), *options, "--bind-address=127.0.0.1", f"--port={self.own_port}"]


class SeaweedFS(Server):
    user = None

    @property
    def environment(self):
        """With these, a client finds dummy credentials and this server, and looks nowhere else."""
        return {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": PASSWORD,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_MAX_ATTEMPTS": "1",
            "no_proxy": "127.0.0.1",
        }

    def prepare(self):
        keys = [{"accessKey": ACCESS_KEY, "secretKey": PASSWORD}]
        identity = {"name": "planner", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        names = [f"{part}.port{grpc}" for part in ("master", "volume", "filer") for grpc in ("", ".grpc")]
        options = dict(zip([*names, "s3.port.grpc"], free_ports(7), strict=True))
        options |= {"s3.port": self.own_port, "s3.port.iceberg": 0, "s3.config": "s3.json", "dir": self.folder}
        options |= {"ip": "127.0.0.1", "ip.bind": "127.0.0.1", "master.telemetry": "false", "master.peers": "none"}
        options |= {"master.volumeSizeLimitMB": 16, "volume.max": 100, "volume.minFreeSpace": 0}
        options |= {f"{part}.localSocket": self.folder / f"{part}.sock" for part in ("filer", "s3")}
        return [program("weed"), "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]

    def probe(self):
        import s3fs

        socket.create_connection(("127.0.0.1", self.own_port)).close()
        self.client = s3fs.S3FileSystem(
            key=ACCESS_KEY,
            secret=PASSWORD,
            endpoint_url=f"http://127.0.0.1:{self.own_port}",
            use_listings_cache=False,
            skip_instance_cache=True,
            client_kwargs={"region_name": "us-east-1"},
            config_kwargs={"proxies": {}},
        )
        self.client.makedirs("shop", exist_ok=True)
        self.client.pipe("shop/probe", b"ready")
