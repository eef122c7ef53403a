"""A real Go program's clock moves on only while that can make nothing time out."""

import os
import socket
import subprocess

import pytest

from reconverge.programs import go, instrumentation
from reconverge.trial.deploy.clock import Clock

PROGRAM = """package main

import ("fmt"; "net/http"; "os"; "time")

func main() {
	began := time.Now()
	if len(os.Args) > 1 {
		if _, err := (&http.Client{Timeout: time.Hour}).Get(os.Args[1]); err != nil {
			panic(err)
		}
	}
	timer := time.After(10 * time.Hour)
	fmt.Println("waiting")
	<-timer
	fmt.Println(time.Since(began).Round(time.Hour), time.Since(began.Round(0)).Round(time.Hour))
}
"""


@pytest.mark.programs
def test_timers_fire_at_a_skip_but_not_while_a_request_is_open_and_the_wall_clock_stays(tmp_path):
    (module := tmp_path / "module").mkdir()
    (module / "go.mod").write_text("module example.test/sleeper\n\ngo 1.22\n")
    (module / "main.go").write_text(PROGRAM)
    built = go.build("sleeper", module=module, how=go.Settings(is_instrumented=True))
    clock = Clock(tmp_path.parent / f"{os.getpid()}.clock")
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        subprocess.Popen(
            [built.bin / "sleeper", f"http://127.0.0.1:{server.getsockname()[1]}"],
            env={instrumentation.CLOCK: str(clock.path)},
            stdout=subprocess.PIPE,
            text=True,
        ) as program,
        server.accept()[0] as request,
    ):
        request.recv(4096)
        while not clock.is_connected():
            assert program.poll() is None
        assert not clock.skip(36000)
        request.sendall(b"HTTP/1.1 204 No Content\r\n\r\n")
        assert program.stdout.readline() == "waiting\n"
        # The program may end before it has answered.
        clock.skip(36000)
        assert program.communicate(timeout=60)[0] == "10h0m0s 0s\n"
    assert not clock.skip(1)
    clock.close()


def test_a_path_that_is_too_long_for_a_socket_only_leaves_the_clock_out(tmp_path):
    clock = Clock(tmp_path / ("x" * 200))
    assert not clock.is_connected()
    assert not clock.skip(1)
    clock.close()
