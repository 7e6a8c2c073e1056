import subprocess
import sys

ON_A_LONG_HOST = """
import socket
socket.gethostname = lambda: "é" + "long-" * 20
from app.db.engine import process_name
print(process_name(4_194_304), end="")
"""


def test_hosts_with_one_name_and_pid_are_told_apart_within_what_postgresql_keeps():
    first, second = (subprocess.check_output([sys.executable, "-c", ON_A_LONG_HOST]) for _ in "12")
    assert first != second
    assert first.isascii()
    assert len(first) <= 63
