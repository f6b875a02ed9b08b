"""Holds the source to the rooms that CMake declares and that docs/internals/architecture.md lists. usage: ... ROOMS.TXT"""
import collections
import functools
import graphlib
import re
import sys
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ROOMS = {room: set(filter(None, used)) for room, *used in (line.split(";") for line in Path(sys.argv.pop()).read_text().splitlines())}
TOPS = ("client", "daemon", "db", "passes", "proto", "support")
SOURCES = sorted(file.relative_to(ROOT) for top in TOPS for file in (ROOT / top).rglob("*") if file.suffix in (".h", ".cpp"))
LIBRARIES = {"LLVM": r"(llvm|llvm-c|clang)/", "Protobuf": r"google/protobuf/|.*\.pb\.h", "gRPC": r"grpc|.*\.grpc\.pb\.h", "SQLite": r"SQLiteCpp/|sqlite3"}
PUBLIC = {file.as_posix().split("/include/")[1]: file for file in SOURCES if "include" in file.parts}


def room_of(file):
    return file.parent.as_posix().split("/include")[0]


@functools.cache
def includes_of(file):
    names = re.findall(r'^#include ["<](.*)[">]', (ROOT / file).read_text(), re.M)
    return [PUBLIC.get(name, Path(name)) for name in names]


@functools.cache
def all_included(file):
    return {each for direct in includes_of(file) for each in {direct} | (all_included(direct) if direct in SOURCES else set())}


def below(room):
    return {room} | {each for used in ROOMS[room] for each in below(used)}


def mentioning(pattern):
    files = SOURCES + [file.relative_to(ROOT) for file in (ROOT / "client/julia").rglob("*.jl")]
    return {file.as_posix() for file in files if re.search(pattern, (ROOT / file).read_text())}


class Architecture(unittest.TestCase):
    never = {room: re.findall(r"[\w/]+", words) for room, words in re.findall(r"(?m)^\| `([\w/]+)/` \|.*\|(.*)\|$", (ROOT / "docs/internals/architecture.md").read_text())}

    def test_each_folder_of_sources_is_a_room_in_cmake_and_in_the_docs(self):
        self.assertEqual({room_of(file) for file in SOURCES}, set(ROOMS))
        self.assertEqual(set(self.never), set(ROOMS))

    def test_no_room_depends_on_itself(self):
        self.assertEqual(set(graphlib.TopologicalSorter(ROOMS).static_order()), set(ROOMS))

    def test_includes_run_one_way(self):
        wrong = [f"{file} includes {header}" for file in SOURCES for header in includes_of(file)
                 if header.parts[0] in (*TOPS, "tests") and room_of(header) not in below(room_of(file))]
        self.assertEqual(wrong, [])

    def test_no_room_reaches_what_it_never_uses(self):
        wrong = [f"{file} reaches {header}" for file in SOURCES for name in self.never[room_of(file)] for header in all_included(file)
                 if re.match(LIBRARIES.get(name, name + "/"), header.as_posix())]
        self.assertEqual(wrong, [])

    def test_no_two_headers_define_one_class(self):
        # A program that links both would silently take one's inline members for the other's.
        def classes(text):
            return [(re.search(r"(?m)^namespace (\S+)", text)[1], name) for name in re.findall(r"(?m)^(?:class|struct) (\w+) (?:final )?[:{]", text)]

        counts = collections.Counter(each for file in SOURCES if file.suffix == ".h" for each in classes((ROOT / file).read_text()))
        self.assertEqual([each for each, count in counts.items() if count > 1], [])

    def test_a_hint_kind_is_in_three_files_at_most(self):
        self.assertEqual(mentioning(r"vectorize[._]predicate|(::|\.|Switch )predicate\b"),
                         {"passes/hint/kinds.cpp", "passes/hint/settings.h", "client/julia/src/hints.jl"})

    def test_a_step_is_one_file_a_member_and_two_rows(self):
        self.assertEqual(mentioning(r"outer[._]fuse|(::|\.|unsigned )fuse\b|[fF]usion(Plan|\b[;(}])"),
                         {"passes/hint/kinds.cpp", "passes/hint/settings.h", "passes/transform/steps/steps.h", "passes/transform/steps/fuse.cpp"})

    def test_one_file_starts_programs_one_knows_x86_and_one_names_llvms_release(self):
        self.assertEqual(mentioning(r"\b(v?fork|posix_spawnp?|popen|execvpe?)\("), {"support/process.cpp"})
        self.assertEqual(mentioning(r"\b_mm_|mmintrin|\bREG_[A-Z]|\br[ads][xi]\b|\"x86-|\"\+?(avx|sse)|[xX]86(::|_sse|\.h)|\"=x"), {"support/target/x86_64.h"})
        self.assertEqual(mentioning(r'".*(lang[- ]|version )22|"loop-[a-z]|"Loop\w+Pass"|"-?enable-unroll'), {"support/llvm_release.h"})


if __name__ == "__main__":
    unittest.main()
