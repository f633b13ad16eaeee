"""Scripted editors: one speaks GDB's machine interface, and one the Debug Adapter Protocol."""

import json
import select
import subprocess

from harness.gdb import kill_session
from harness.product import PATIENCE_SECONDS
from pygdbmi.gdbmiparser import parse_response


class Client:
    def __init__(self, command, **options):
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
            **options,
        )
        self.log = []
        self._unclaimed = []
        self._input = b""
        self._number = 0

    def _read_until(self, ready):
        while not ready(self._input):
            assert select.select([self.process.stdout], [], [], PATIENCE_SECONDS)[0], self.log[-9:]
            more = self.process.stdout.read(1 << 16)
            assert more, self.log[-9:]
            self._input += more

    def _take(self, separator):
        self._read_until(lambda data: separator in data)
        part, self._input = self._input.split(separator, 1)
        return part

    def claim(self, wanted):
        """The first message that `wanted` accepts, of those that nothing has claimed yet."""
        while not (found := next(filter(wanted, self._unclaimed), None)):
            self.log.append(self.receive())
            self._unclaimed.append(self.log[-1])
        self._unclaimed.remove(found)
        return found

    def __enter__(self):
        return self

    def __exit__(self, *_):
        print(*self.log, sep="\n")
        kill_session(self.process.pid)
        if self.process.returncode is None:
            self.process.communicate()


class Mi(Client):
    def receive(self):
        line = self._take(b"\n").decode()
        record = parse_response(line)
        assert record["type"] != "output" or line.startswith("@"), f"not a record: {line}"
        assert "Python Exception" not in line
        return record

    def __call__(self, command, expected=("done", "running")):
        self._number += 1
        self.process.stdin.write(f"{self._number}{command}\n".encode())
        result = self.claim(lambda record: record.get("token") == self._number)
        assert result["message"] in expected, result
        return result["payload"]

    def event(self, name):
        return self.claim(lambda r: r["type"] == "notify" and r["message"] == name)["payload"]

    def until_stop(self, command):
        self(command)
        return self.event("stopped")

    def value(self, expression):
        return self(f'-data-evaluate-expression "{expression}"')["value"]

    def program_output(self):
        return "".join(record["payload"] for record in self.log if record["type"] == "target")


class Dap(Client):
    def receive(self):
        length = int(self._take(b"\r\n\r\n").removeprefix(b"Content-Length: "))
        self._read_until(lambda data: len(data) >= length)
        body, self._input = self._input[:length], self._input[length:]
        assert b"Python Exception" not in body and b"Traceback" not in body, body
        return json.loads(body)

    def send(self, command, /, **arguments):
        self._number += 1
        message = {"seq": self._number, "type": "request", "command": command}
        body = json.dumps({**message, "arguments": arguments}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        return self._number

    def response(self, command, /, **arguments):
        number = self.send(command, **arguments)
        return self.claim(lambda message: message.get("request_seq") == number)

    def __call__(self, command, /, **arguments):
        response = self.response(command, **arguments)
        assert response["success"], response
        return response.get("body")

    def refusal(self, command, /, **arguments):
        response = self.response(command, **arguments)
        assert not response["success"], response
        return response["message"]

    def await_output(self, text):
        while text not in self.program_output():
            self.event("output")

    def event(self, name):
        return self.claim(lambda message: message.get("event") == name).get("body")

    def top_frame(self, stop):
        return self("stackTrace", threadId=stop["threadId"])["stackFrames"][0]

    def scopes(self, frame):
        """{scope: reference}"""
        scopes = self("scopes", frameId=frame["id"])["scopes"]
        return {scope["name"]: scope["variablesReference"] for scope in scopes}

    def variables(self, reference):
        found = self("variables", variablesReference=reference)["variables"]
        return {variable["name"]: variable["value"] for variable in found}

    def evaluate(self, frame, expression):
        return self("evaluate", frameId=frame["id"], expression=expression, context="watch")[
            "result"
        ]

    def program_output(self):
        events = [message["body"] for message in self.log if message.get("event") == "output"]
        return "".join(event["output"] for event in events)
