"""A test's run ends when a server starts or stops, and is not stored if it used one."""

import contextlib
import functools
import multiprocessing
import os
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time

import pytest

from cached_run.reach import servers
from cached_run.reach.servers import is_findable
from tests.support.clients import has_private_network
from tests.support.clients.supervisor import enter_private_network

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists its sockets")

TRUSTING = {"command": "check **", "cacheWithServers": True}
# It passes for the first client of `serving`, as a test does that adds a row and leaves it there.
CLIENT = """
use IO::Socket;
$link = $ENV{SHOP}
    ? IO::Socket::INET->new(PeerAddr => "127.0.0.1", PeerPort => $ENV{SHOP})
    : IO::Socket::UNIX->new(scalar reverse `cat src/place`);
sysread($link, $answer, 1);
sleep $ENV{HOLD};
exit($answer ne "0");
"""


def alone_on_the_network(test):
    """A connection to such a server would keep the runs of the tests beside this one from being stored."""

    @functools.wraps(test)
    def apart(**fixtures):
        if not has_private_network():
            pytest.skip("no network namespace")
        child = multiprocessing.get_context("fork").Process(
            target=lambda: (enter_private_network(), test(**fixtures))
        )
        child.start()
        child.join()
        assert child.exitcode == 0

    return apart


@contextlib.contextmanager
def serving(server, *, resets=False):
    """Tell each client how many came before it."""

    def serve():
        with contextlib.suppress(OSError):
            for count in range(10):
                with server.accept()[0] as link:
                    link.send(str(count).encode())
                    if resets:
                        link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                    else:
                        link.recv(1)

    server.listen()
    thread = threading.Thread(target=serve)
    thread.start()
    try:
        yield
    finally:
        server.shutdown(socket.SHUT_RDWR)
        thread.join()


@pytest.fixture
def client(project):
    project.forks = False  # A fork would hold the server's socket.
    project.write("src/client.pl", CLIENT)
    project.program("perl src/client.pl")


@pytest.mark.parametrize("resets", [False, True])
@pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_INET6])
def test_a_pass_is_not_stored_if_it_may_have_left_data_in_a_server(project, client, family, resets):
    if family == socket.AF_INET6 and not socket.has_dualstack_ipv6():
        pytest.skip("no IPv6")
    host = "127.0.0.1" if family == socket.AF_INET else "::ffff:127.0.0.1"
    with socket.socket(family) as server:
        server.bind((host, 0))
        env = {"SHOP": str(server.getsockname()[1])}
        with serving(server, resets=resets):
            assert [project.check(env=env).returncode for _ in range(2)] == [0, 1]
            assert f"may have used the server on port {env['SHOP']}" in project.reasons(env=env)[0]


@pytest.mark.parametrize("address", ["", "{}", "unix://{}"])
@alone_on_the_network
def test_nor_if_the_server_listens_on_a_file(project, client, address):
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
        server.bind(place := f"{folder}/db")
        project.write("test_a.py", f'connect("{address.format(place)}")')
        project.write("src/place", place[::-1])
        with serving(server):
            assert [project.check().returncode for _ in range(3)] == [0, 1, 1]
            assert project.runs == 3


@pytest.mark.parametrize("value", ["{}", "unix://{}/db", "postgresql:///shop?host={}"])
@alone_on_the_network
def test_nor_if_that_server_is_in_a_container(project, client, value):
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
        server.bind(place := f"{folder}/db")
        project.write("src/place", place[::-1])
        enter_private_network()
        with serving(server):
            env = {"SHOP_AT": value.format(folder)}
            assert [project.check(env=env).returncode for _ in range(2)] == [0, 1]


@alone_on_the_network
def test_nor_if_it_stays_connected_to_a_socket_that_has_no_file(project, client):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("\0db")
        project.write("src/place", "bd\0")
        with serving(server):
            assert [project.check(env={"HOLD": "1"}).returncode for _ in range(2)] == [0, 1]


@pytest.mark.parametrize(("port", "hits"), [(6379, False), (49153, False), (0, True)])
@alone_on_the_network
def test_a_port_that_nothing_names_counts_if_its_server_chose_it(project, port, hits):
    listen = (
        '$| = 1; $own = IO::Socket::INET->new(LocalPort => shift, Listen => 9); print $own->sockport, "\\n"'
    )
    argv = ["perl", "-MIO::Socket", "-e", f"{listen}; <STDIN>", str(port)]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        project.write("src/place", server.stdout.readline())
        project.program("bash -c 'echo > /dev/tcp/127.0.0.1/$(cat src/place)'")
        assert [project.is_hit() for _ in range(2)] == [False, hits]
        assert project.check().returncode == 0


@alone_on_the_network
def test_servers_that_it_leaves_alone_keep_the_hit(project):
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.create_server(("127.0.0.1", 3000)),
        socket.create_server(f"{folder}/db", family=socket.AF_UNIX),
        socket.socket(socket.AF_UNIX) as other,
    ):
        project.write("test_a.py", f'get("http://localhost:3000/"); connect("{folder}/db")')
        time.sleep(0.02)
        other.connect(f"{folder}/db")
        assert [project.is_hit() for _ in range(2)] == [False, True]


@pytest.mark.parametrize(("name", "address"), [("db", "unix://{}/db"), (".s.PGSQL.5432", "{}")])
@alone_on_the_network
def test_a_server_that_starts_where_a_variable_points(project, name, address):
    with tempfile.TemporaryDirectory() as folder:
        env = {"SHOP_AT": address.format(folder)}
        assert [project.is_hit(env=env) for _ in range(2)] == [False, True]
        with socket.create_server(f"{folder}/{name}", family=socket.AF_UNIX):
            assert not project.is_hit(env=env)


def test_the_config_can_have_such_a_run_stored(project, client):
    project.configure(TRUSTING)
    with socket.create_server(("127.0.0.1", 0)) as server, serving(server):
        env = {"SHOP": str(server.getsockname()[1])}
        assert [project.is_hit(env=env) for _ in range(2)] == [False, True]


def test_where_no_sockets_are_listed_a_named_server_is_taken_to_be_used(project, monkeypatch):
    monkeypatch.setattr(servers, "ARE_LISTED", False)
    monkeypatch.setattr(servers, "table", lambda name: "")
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    project.write("test_a.py", f'get("http://localhost:{port}/"); connect("../db.sock")')
    assert [project.is_hit() for _ in range(2)] == [False, True]
    with socket.create_server(("127.0.0.1", port)):
        assert [project.is_hit() for _ in range(2)] == [False, False]
    assert [project.is_hit() for _ in range(2)] == [False, True]
    monkeypatch.chdir(project.scratch)
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("db.sock")
        assert [project.is_hit() for _ in range(2)] == [False, False]


def test_a_server_of_its_own_keeps_the_hit(project, client):
    start = '$own = IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 1)'
    call = 'IO::Socket::INET->new(PeerAddr => "127.0.0.1", PeerPort => $own->sockport) or die'
    project.write("src/client.pl", f"use IO::Socket; {start}; {call}")
    assert [project.is_hit() for _ in range(2)] == [False, True]
    assert project.check().returncode == 0


@pytest.mark.parametrize(("code", "hits"), [("", True), ('os.environ["ANTHROPIC_BASE_URL"]', False)])
def test_an_agents_calls_to_its_gateway_keep_the_hit_unless_the_tests_know_it(project, client, code, hits):
    project.write("test_a.py", code)
    with socket.create_server(("127.0.0.1", 0)) as server, serving(server):
        port = server.getsockname()[1]
        env = {"SHOP": str(port), "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{port}"}
        assert [project.is_hit(env=env) for _ in range(2)] == [False, hits]


@pytest.mark.parametrize("code", ['subprocess.call(["ps", "-e"])', "psutil.process_iter()"])
def test_a_run_that_looks_at_the_machines_processes_is_not_stored(project, code):
    project.write("test_a.py", code)
    project.program("ls /proc > /dev/null")
    assert [project.is_hit() for _ in range(2)] == [False, False]
    assert "it looks at the machine's processes" in project.reasons()[0]


@pytest.mark.parametrize(
    "text",
    [
        'get("http://localhost:{}/")',
        'connect(("127.0.0.1", {}))',
        "DB_PORT = {}",
        "connect({}, 'localhost')",
        "process.env.PORT || {}",
        "const PORT: u16 = {};",
    ],
)
def test_a_server_that_a_person_starts_or_stops(project, text):
    project.configure(TRUSTING)
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        port = server.getsockname()[1]
        project.write("test_a.py", text.format(port))
        project.check()
        with socket.create_server(("127.0.0.1", 0)):
            assert project.is_hit()
        server.listen()
        assert [project.is_hit(), project.is_hit()] == [False, True]
    assert project.reasons() == [f"a server was started or stopped on port {port}"]


def test_the_servers_that_count_though_no_text_names_them(monkeypatch, tmp_path):
    """A real one would end the stored runs of the tests that run beside this."""
    monkeypatch.setenv("HTTPS_PROXY", "http://localhost:3128")
    counted = [
        "5432",
        "8123",
        "50051",
        "61616",
        f"{tmp_path}/tmp/db",
        "db.sock",
        "/run/postgresql/.s.PGSQL.5432",
    ]
    counted += ["/tmp/.s.PGSQL.5432", "/run/user/1000/docker.sock", "@db", os.path.expanduser("~/.db/sock")]
    others = ["3128", "40000", "/tmp/editor-7f3a9c1e.sock", "/tmp/a/db.sock", "@000a1", "helper"]
    (tmp_path / "db.sock").touch()
    assert [each for each in counted + others if is_findable(each, str(tmp_path), (), ())] == counted


def test_a_server_that_dies_and_leaves_its_socket_file(project):
    project.configure(TRUSTING)
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
        place = f"{folder}/db.sock"
        project.write("test_a.py", f'connect("{place}")')
        server.bind(place)
        server.listen()
        assert [project.is_hit(), project.is_hit()] == [False, True]
        server.close()
        assert project.reasons() == [f"a server was started or stopped on {place}"]


def test_a_server_for_datagrams(project):
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        project.write("test_a.py", f"PORT = {server.getsockname()[1]}")
        assert [project.is_hit(), project.is_hit()] == [False, True]
    assert not project.is_hit()
