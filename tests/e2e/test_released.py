"""What commit 85786ba made is in tests/released, and still works. Its client program is built in test_package.py."""
import json
import shutil

from support import INPUTS, Case

RELEASED = INPUTS.parent / "released"
FLAGS = ["-O2", "-march=x86-64-v2", "-fno-vectorize"]
# Run by the system's Python, which has Protobuf. It prints each part of a contract that a client can depend on.
LIST_CONTRACT = """
import sys
from google.protobuf.descriptor_pb2 import FileDescriptorSet
def show(scope, within):
    for enum in within.enum_type:
        for value in enum.value: print(scope, enum.name, value.name, value.number)
    for message in getattr(within, "message_type", None) or getattr(within, "nested_type", []):
        for field in message.field: print(scope, message.name, field.name, field.number, field.type, field.type_name, field.label)
        show(f"{scope}.{message.name}", message)
for file in FileDescriptorSet.FromString(open(sys.argv[1], "rb").read()).file:
    show(file.name, file)
    for service in file.service:
        for call in service.method: print(service.name, str(call).split())
"""


class Released(Case):
    def check_store(self):
        answer = json.loads((RELEASED / "export.jsonl").read_text().splitlines()[1])
        self.looptune("db", "export", "again.jsonl")
        self.assertEqual(json.loads((self.folder / "again.jsonl").read_text().splitlines()[1]), answer)
        self.assertIn(answer["report"]["loops"][0]["verdict"]["annotation"]["pragma"], self.looptune("db", "show", answer["key"]).stdout)

    def test_its_database_opens_whole(self):
        self.home.mkdir()
        shutil.copy(RELEASED / "looptune.db", self.home)
        self.check_store()

    def test_its_export_is_imported_whole(self):
        self.looptune("db", "import", RELEASED / "export.jsonl")
        self.check_store()

    def test_its_lock_is_applied_and_kept(self):
        shutil.copy(RELEASED / "app.c", self.folder)
        lock = json.loads((RELEASED / "looptune.lock").read_text())
        # An entry holds for one version of LLVM, and Debian's moves on.
        lock["loops"][0]["llvm"] = self.program("llvm-config-22", "--version").stdout.strip()
        self.write("looptune.lock", json.dumps(lock))
        said = self.looptune("cc", "clang-22", *FLAGS, "-Rpass=loop-vectorize", "app.c", "-o", "app").stderr
        self.assertIn("vectorization width: 8, interleaved count: 1", said)
        self.assertIn("1 of 1 entries apply", self.looptune("check").stdout)
        self.looptune("record", "--", "./app")
        self.assertIn("0 added, 1 kept, 0 removed", self.looptune("tune").stdout)

    def test_its_contract_has_only_grown(self):
        protos = INPUTS.parent.parent / "proto"
        self.program("protoc", "-I", protos, "--descriptor_set_out=now.pb", *protos.glob("looptune/v1/*.proto"))
        then, now = (set(self.program("/usr/bin/python3", "-c", LIST_CONTRACT, file).stdout.splitlines()) for file in (RELEASED / "contract.pb", "now.pb"))
        self.assertGreater(len(then), 200)
        self.assertEqual(then - now, set())
