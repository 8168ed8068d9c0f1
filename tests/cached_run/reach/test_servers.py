"""A test's run ends when a server starts or stops, and is not stored if it used one."""

import contextlib
import functools
import multiprocessing
import socket
import struct
import subprocess
import sys
import tempfile
import threading

import pytest

from cached_run import servers
from tests.support.clients import has_private_network
from tests.support.clients.supervisor import enter_private_network

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists its sockets")

TRUSTING = {"command": "check **", "cacheWithServers": True}
UNTRACED = {"command": "check **", "trace": False}
# It passes for the first client of `serving`, as a test does that adds a row and leaves it there.
CLIENT = """
use IO::Socket;
$link = $ENV{SHOP}
    ? IO::Socket::INET->new(PeerAddr => "127.0.0.1", PeerPort => $ENV{SHOP})
    : IO::Socket::UNIX->new(scalar reverse `cat src/place`);
sysread($link, $answer, 1);
exit($answer ne "0");
"""


def alone_on_the_network(test):
    """For a test that needs a fixed port or name, or an address that must lead nowhere."""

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


@pytest.mark.parametrize("is_listed", [True, False])
@alone_on_the_network
def test_nor_if_the_server_listens_on_a_file(project, client, is_listed):
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
        server.bind(place := f"{folder}/db-7f3a9c1e")
        project.write("src/place", place[::-1])
        if not is_listed:
            enter_private_network()  # As with a server in a container.
        with serving(server):
            assert [project.check().returncode for _ in range(2)] == [0, 1]


@alone_on_the_network
def test_nor_if_its_socket_has_no_file(project, client):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("\0db")
        project.write("src/place", "bd\0")
        with serving(server):
            assert [project.check().returncode for _ in range(2)] == [0, 1]


def test_nor_if_nothing_names_its_port(project):
    with socket.create_server(("127.0.0.1", 0)) as server:
        project.write("src/place", str(server.getsockname()[1])[::-1])
        project.program("bash -c 'echo > /dev/tcp/127.0.0.1/$(rev src/place)'")
        assert [project.is_hit() for _ in range(2)] == [False, False]


def test_nor_if_it_is_a_type_checker(project, client):
    project.configure("mypy")
    project.program("perl src/client.pl", name="mypy")
    with socket.create_server(("127.0.0.1", 0)) as server, serving(server):
        env = {"SHOP": str(server.getsockname()[1])}
        assert [project.cli("run", "mypy", env=env).returncode for _ in range(2)] == [0, 1]


@pytest.mark.parametrize("call", ["sendto(bytes(1), {})", "sendmsg([bytes(1)], [], 0, {})"])
def test_nor_if_it_sends_a_datagram(project, call):
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        send = f"socket.socket(type=socket.SOCK_DGRAM).{call.format(server.getsockname())}"
        project.program(f'{sys.executable} -S -c "import socket; {send}"')
        assert [project.is_hit() for _ in range(2)] == [False, False]


@pytest.mark.parametrize(
    ("call", "hits"), [("shmget(7, 1, 0)", False), ("msgget(7, 0)", False), ("shmget(0, 0, 0)", True)]
)
def test_nor_if_it_asks_for_memory_or_a_queue_that_programs_share(project, call, hits):
    project.program(f"perl -e '{call}'")
    assert [project.is_hit() for _ in range(2)] == [False, hits]


def test_nor_if_it_reads_another_programs_pipe(project):
    project.program(f"exec 3<> '{project.fifo('feed')}'")
    assert [project.is_hit() for _ in range(2)] == [False, False]


@pytest.mark.parametrize(("title", "hits"), [("node", False), ("npm audit", False), ("npm run test", True)])
@alone_on_the_network
def test_nor_if_more_than_its_launcher_goes_to_another_machine(project, title, hits):
    project.write("src/call.pl", f'use IO::Socket; $0 = "{title}"; IO::Socket::INET->new("192.0.2.1:443")')
    project.program("perl src/call.pl")
    assert [project.is_hit() for _ in range(2)] == [False, hits]
    assert hits or "the server on 192.0.2.1, port 443" in project.reasons()[0]


def test_servers_that_it_leaves_alone_and_other_clients_keep_the_hit(project):
    project.program(f"echo; read _ < '{(gate := project.fifo('gate'))}'")
    project.configure("check", ignorePaths=[str(gate)])
    with socket.create_server(("127.0.0.1", 0)) as server:
        project.write("test_a.py", f'get("http://localhost:{server.getsockname()[1]}/")')
        with project.start("run", "check") as running:
            running.stdout.readline()
            socket.create_connection(server.getsockname()).close()
            gate.write_text("\n")
            running.wait()
    assert project.reasons() == []


def test_a_server_that_starts_at_a_port_that_it_tried_in_vain(project, client):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        project.write("src/place", str(port := server.getsockname()[1])[::-1])
        project.program("bash -c 'echo > /dev/tcp/127.0.0.1/$(rev src/place)' 2> /dev/null")
        assert [project.is_hit() for _ in range(2)] == [False, True]
        server.listen()
        assert project.reasons() == [f"a server was started or stopped on port {port}"]


@pytest.mark.parametrize(
    "before",
    [
        "true",
        "for each in $(seq 60); do bash -c 'echo > /dev/tcp/127.0.0.1/$((1000 * 63))' 2> /dev/null; done",
        "perl -MIO::Socket -e 'IO::Socket::INET->new(LocalAddr => q(127.0.0.1), Listen => 1)->sockport'",
    ],
)
@alone_on_the_network
def test_a_server_that_is_there_only_while_it_calls(project, before):
    first, second = gates = [project.fifo(name) for name in ("first", "second")]
    call = "bash -c 'echo > /dev/tcp/127.0.0.1/$((1000 * 63))'"
    project.program(f"{before}; echo; read _ < '{first}'; {call}; echo; read _ < '{second}'")
    project.configure("check", ignorePaths=[*map(str, gates)])
    with project.start("run", "check") as running:
        running.stdout.readline()
        with socket.create_server(("127.0.0.1", 63000)):
            first.write_text("\n")
            running.stdout.readline()
        second.write_text("\n")
        running.wait()
    assert "the server on port 63000" in project.reasons()[0]


def test_or_at_such_a_socket_file(project, client):
    with tempfile.TemporaryDirectory() as folder:
        project.write("src/place", f"{folder}/db"[::-1])
        assert [project.is_hit() for _ in range(2)] == [False, True]
        with socket.create_server(f"{folder}/db", family=socket.AF_UNIX):
            assert project.reasons()


@alone_on_the_network
def test_or_at_the_port_that_it_needs_for_its_own(project):
    project.write(
        "src/serve.pl", "use IO::Socket; IO::Socket::INET->new(LocalPort => 7000 * 7, Listen => 1) or die"
    )
    project.program("perl src/serve.pl")
    assert [project.is_hit() for _ in range(2)] == [False, True]
    with socket.create_server(("127.0.0.1", 49000)):
        assert project.check().returncode != 0


@pytest.mark.parametrize("reuses", [0, 1])
@alone_on_the_network
def test_a_server_of_its_own_that_leaves_its_port_blocked(project, reuses):
    start = f"$own = IO::Socket::INET->new(LocalPort => 7000, Listen => 1, ReuseAddr => {reuses}) or exit 1"
    call = '$link = IO::Socket::INET->new("127.0.0.1:7000"); close $own->accept; close $link'
    project.write("src/serve.pl", f"use IO::Socket; {start}; {call}")
    project.program("perl src/serve.pl")
    assert [project.check().returncode for _ in range(2)] == [0, 1 - reuses]
    assert project.runs == 2 - reuses


@pytest.mark.parametrize(
    ("family", "address"), [(socket.AF_INET, ("127.0.0.1", 7000)), (socket.AF_UNIX, "\0shop")]
)
@alone_on_the_network
def test_an_address_of_its_own_that_another_program_holds_without_listening(project, family, address):
    project.write("src/serve", f"import socket; socket.socket({family:d}).bind({address!r})")
    project.program(f"{sys.executable} -S src/serve")
    assert [project.is_hit() for _ in range(2)] == [False, True]
    with socket.socket(family) as other:
        other.bind(address)
        assert project.reasons()[0].endswith("which is taken")
        assert project.check().returncode == 1


@alone_on_the_network
def test_the_ports_that_the_system_hands_out(project):
    project.program("perl -MIO::Socket -e 'IO::Socket::INET->new(LocalAddr => \"127.0.0.1\", Listen => 1)'")
    assert [project.is_hit() for _ in range(2)] == [False, True]
    project.sh("echo 2000 3000 > /proc/sys/net/ipv4/ip_local_port_range", check=True)
    assert not project.is_hit()


def test_the_config_can_have_such_a_run_stored(project, client):
    project.configure(TRUSTING)
    with socket.create_server(("127.0.0.1", 0)) as server, serving(server):
        env = {"SHOP": str(server.getsockname()[1])}
        assert [project.is_hit(env=env) for _ in range(2)] == [False, True]


@pytest.mark.parametrize("is_listed", [True, False])
def test_without_a_trace_a_named_server_is_taken_to_be_used(project, monkeypatch, is_listed):
    project.configure(UNTRACED)
    if not is_listed:
        monkeypatch.setattr(servers, "ARE_LISTED", False)
        monkeypatch.setattr(servers, "_table", lambda name: "")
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


def test_a_server_of_its_own_on_a_file_keeps_the_hit(project):
    with tempfile.TemporaryDirectory() as folder:
        start = f'$own = IO::Socket::UNIX->new(Local => "{folder}/db", Listen => 1)'
        call = f'IO::Socket::UNIX->new("{folder}/db") or die; unlink "{folder}/db"'
        project.program(f"perl -MIO::Socket -e '{start}; {call}'")
        assert [project.is_hit() for _ in range(2)] == [False, True]


def test_a_server_of_its_own_keeps_the_hit(project, client):
    start = '$own = IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 1)'
    call = 'IO::Socket::INET->new(PeerAddr => "127.0.0.1", PeerPort => $own->sockport) or die'
    project.write("src/client.pl", f"use IO::Socket; {start}; {call}")
    assert [project.is_hit() for _ in range(2)] == [False, True]
    assert project.check().returncode == 0


@pytest.mark.parametrize(("code", "hits"), [("", True), ('os.environ["ANTHROPIC_BASE_URL"]', False)])
def test_an_agents_calls_to_its_gateway_keep_the_hit_unless_the_tests_know_it(project, client, code, hits):
    project.configure(UNTRACED)
    project.write("test_a.py", code)
    with socket.create_server(("127.0.0.1", 0)) as server, serving(server):
        port = server.getsockname()[1]
        env = {"SHOP": str(port), "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{port}"}
        assert [project.is_hit(env=env) for _ in range(2)] == [False, hits]


@pytest.mark.parametrize("code", ['subprocess.call(["ps", "-e"])', "psutil.process_iter()"])
def test_an_untraced_run_that_may_look_at_the_machines_processes_is_not_stored(project, code):
    project.configure(UNTRACED)
    project.write("test_a.py", code)
    assert [project.is_hit() for _ in range(2)] == [False, False]
    assert "it looks at the machine's processes" in project.reasons()[0]


@pytest.mark.parametrize(
    ("look", "hits"),
    [
        ("ls /proc", False),
        ("cat /proc/net/tcp", False),
        ("ss -Hltn || cat /proc/net/tcp", False),
        ("kill -0 $OTHER", False),
        ("kill -CONT $OTHER", False),
        (f'{sys.executable} -Sc "import os; os.getpgid($OTHER)"', False),
        (f'{sys.executable} -Sc "import os; os.getpriority(0, $OTHER)"', False),
        (f'{sys.executable} -Sc "import os; os.getpriority(0, 0); os.getsid(os.getpid())"', True),
        ("cat /proc/$OTHER/stat", False),
        ("cat /proc/self/stat /proc/$PPID/stat /proc/1/cgroup /proc/meminfo", True),
        ("cat < /dev/zero & kill -0 $!; kill $!; wait", True),
    ],
)
def test_a_run_that_looks_at_other_processes_is_not_stored(project, look, hits):
    project.program(f"{{ {look}; }} > /dev/null")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        assert [project.is_hit(env={"OTHER": str(other.pid)}) for _ in range(2)] == [False, hits]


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
    project.configure(TRUSTING | UNTRACED)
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


def test_a_server_that_dies_and_leaves_its_socket_file(project):
    project.configure(TRUSTING | UNTRACED)
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
        place = f"{folder}/db.sock"
        project.write("test_a.py", f'connect("{place}")')
        server.bind(place)
        server.listen()
        assert [project.is_hit(), project.is_hit()] == [False, True]
        server.close()
        assert project.reasons() == [f"a server was started or stopped on {place}"]
