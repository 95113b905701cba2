"""Each file is far larger than the memory that its refusal may take."""

import subprocess
import sys

import pytest

from absa_bridge.formats import mt940_file, notify_me
from tests.support import caps

MB = 2**20
XML = b'<ns0:TransactionRequest xmlns:ns0="http://ABSA.DTM.NMB">\n'
MT940 = b":20:A\n:25:1\n:28C:1\n:60F:C270203ZAR0,\n"
ENTRY = MT940 + b":61:270203D1,NTRFA\n"

INSPECT = """
import sys
import mt940
from absa_bridge.exchange.file_kinds import explain
cap(megabytes=40)
for path in sys.argv[1:]:
    print(explain(open(path, "rb")).problems[0].text)
"""

BOMB = b"".join(b'<!ENTITY e%d "%s">' % (level + 1, b"&e%d;" % level * 10) for level in range(12))
HOSTILE = [
    (b'<!DOCTYPE a [<!ENTITY e0 "x">' + BOMB + b"]>" + XML + b"&e12;", b" ", "DOCTYPE"),
    (XML, b"<a>", "nested deeper"),
    (XML + b'<a b="', b"x", "far too long"),
    (XML + b"<!--", b"x", "far too long"),
    (XML + b"<TRANSACTION><CLREF>", b"x", "value is longer"),
    (XML + b"".join(b"<a%d/>" % number for number in range(300)), b" ", "different names"),
    (MT940, b"x", "field is longer"),
    (ENTRY + b":86:", b"x" * 63 + b"\n", "field is longer"),
    (ENTRY, b":86:" + b"x" * 59 + b"\n", "text is longer"),
]


@pytest.mark.slow
def test_hostile_and_oversized_files_are_refused_in_bounded_memory(tmp_path):
    wanted = {}
    for number, (start, filler, words) in enumerate(HOSTILE):
        wanted[path := tmp_path / str(number)] = words
        path.write_bytes(start + filler * (48 * MB // len(filler)))
    for name, start, limit in (("xml", XML, notify_me.MAX_BYTES), ("mt940", MT940, mt940_file.MAX_BYTES)):
        wanted[path := tmp_path / name] = "larger than the limit"
        with path.open("wb") as stream:
            stream.write(start)
            stream.truncate(limit + 1)
    problems = caps.script(INSPECT, *wanted)
    for path in wanted:
        path.unlink()
    for words, problem in zip(wanted.values(), problems, strict=True):
        assert words in problem


def test_the_mt940_library_is_loaded_only_for_an_mt940_file():
    check = "import sys, absa_bridge.operations.bank_files, absa_bridge.operations.envelopes; "
    subprocess.run([sys.executable, "-c", check + "sys.exit('mt940' in sys.modules)"], check=True)
