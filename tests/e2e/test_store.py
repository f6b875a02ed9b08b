import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from support import DOT, SCALAR, Case, verdicts

USUAL = ("--arg", "n=768", "--", *SCALAR)


class Store(Case):
    def query(self, sql):
        with closing(sqlite3.connect(self.home / "looptune.db")) as database:
            with database:
                return database.execute(sql).fetchall()

    def test_answers_again_after_a_move_a_comment_and_a_restart(self):
        source = "#include <assert.h>\n" + DOT.replace("  int sum", "  assert(n >= 0);\n  int sum")
        first = self.only(self.write("dot.c", source), *USUAL)
        self.assertFalse(first["stored"])
        self.assertEqual(self.query("SELECT hint FROM winners"), [(verdicts(first)[0]["annotation"]["llvm"],)])
        self.assertEqual(self.query("SELECT count(*) FROM trials"), [(len(first["trials"]),)])

        self.looptune("daemon", "stop")
        moved = self.write("elsewhere/renamed.c", "// A comment.\n\n" + source + "int more(void) { return 1; }\n")
        again = self.only(moved, *USUAL)
        self.assertTrue(again["stored"])
        self.assertEqual(verdicts(again), verdicts(first))
        self.assertEqual(again["loops"][0]["loop"]["place"], {"file": str(moved), "line": 7, "column": 3})
        self.assertIn("dot (stored)", self.looptune("tune", moved, *USUAL).stdout)

    def test_tunes_afresh_when_anything_that_matters_changes(self):
        file = self.write("dot.c", DOT)
        self.only(file, *USUAL)
        for arguments in (("--retune", *USUAL), ("--arg", "n=769", "--", *SCALAR), (*USUAL, "-fno-unroll-loops"),
                          (*USUAL, "-march=x86-64-v2"), ("--allow", "ivdep", *USUAL), ("--min-gain", "5%", *USUAL)):
            self.assertFalse(self.only(file, *arguments)["stored"], arguments)
        self.assertFalse(self.only(self.write("other.c", DOT.replace("+=", "-=")), *USUAL)["stored"])
        self.assertFalse(self.only(self.write("names.c", DOT.replace("sum", "total")), *USUAL)["stored"])
        self.assertTrue(self.only(file, *USUAL, "-Wall", "-DUNUSED")["stored"])

    def test_checks_a_stored_winner_on_a_new_instantiation(self):
        template = "template <class T> T sum(const T *a, int n) { T s = 0; for (int i = 0; i < n; i++) s += a[i]; return s; }\n"
        source = template + "template short sum(const short *, int);\n"
        self.assertEqual(verdicts(self.only(self.write("sum.cpp", source), *USUAL))[0]["pragmaConflict"], "")
        again = self.functions(self.write("sum.cpp", source + "template float sum(const float *, int);\n"), *USUAL)["sum<short>"]
        self.assertTrue(again["stored"])
        self.assertIn("reorder floating point", verdicts(again)[0]["pragmaConflict"])

    def test_an_answer_cut_short_is_not_served_again(self):
        file = self.write("dot.c", DOT)
        hurried = self.only(file, "--budget", "1ms", *USUAL)
        self.assertEqual((hurried["settled"], verdicts(hurried)[0]["kind"]), (False, "KEEP_DEFAULT"))
        full = self.only(file, *USUAL)
        self.assertEqual((full["stored"], verdicts(full)[0]["kind"]), (False, "FASTER"))

    def test_a_store_that_cannot_be_read_is_named_and_left_alone(self):
        database = self.write("home/looptune.db", "not a database, " * 100)
        self.assertIn(f"cannot use the store {database}", self.looptune("tune", self.write("dot.c", DOT), status=3).stderr)
        self.assertEqual(database.read_text(), "not a database, " * 100)

    def test_a_store_that_cannot_be_written_still_answers_and_says_so(self):
        first = self.only(self.write("dot.c", DOT), *USUAL)
        self.looptune("daemon", "stop")
        database = self.home / "looptune.db"
        database.chmod(0o400)
        before = database.read_bytes()
        self.serve(before=["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else [])
        self.assertEqual(verdicts(self.only("dot.c", *USUAL)), verdicts(first))
        other = self.answer("dot.c", "--retune", *USUAL)
        self.assertEqual(verdicts(other["functions"][0])[0]["kind"], "FASTER")
        self.assertRegex(other["notes"][0], "was not stored: .*looptune.db: .*readonly")
        self.assertEqual(database.read_bytes(), before)

    def test_damage_that_shows_only_later_is_named_and_left_alone(self):
        self.only(self.write("dot.c", DOT), *USUAL)
        self.looptune("daemon", "stop")
        ((page,),), ((size,),) = self.query("SELECT rootpage FROM sqlite_schema WHERE name = 'trials'"), self.query("PRAGMA page_size")
        database = self.home / "looptune.db"
        whole = database.read_bytes()
        damaged = whole[: (page - 1) * size] + b"\xff" * size + whole[page * size :]
        database.write_bytes(damaged)
        self.assertRegex(self.looptune("tune", "dot.c", *USUAL, status=1).stderr, "looptune.db: .*malformed")
        self.looptune("daemon", "stop")
        self.assertEqual(database.read_bytes(), damaged)

    def test_list_show_and_prune(self):
        winner = self.only(self.write("dot.c", DOT), *USUAL)
        plain = self.only("dot.c", "--min-gain", "90000%", *USUAL)
        listing = self.looptune("db", "list").stdout
        self.assertRegex(listing, rf"{winner['key']} .* dot: [\d.]+x vectorize")
        self.assertRegex(listing, rf"{plain['key']} .* dot: no hint")
        self.assertEqual(self.looptune("db", "list", "--function", "other").stdout, "")
        self.assertIn(verdicts(winner)[0]["annotation"]["pragma"], self.looptune("db", "show", winner["key"]).stdout)
        self.assertEqual(json.loads(self.looptune("db", "show", winner["key"], "--json").stdout)["report"]["trials"], winner["trials"])
        self.assertIn("no answer with the key 'x'", self.looptune("db", "show", "x", status=1).stderr)
        self.assertIn("removed 0", self.looptune("db", "prune").stdout)
        self.assertIn("removed 1", self.looptune("db", "prune", "--older-than", "0").stdout)
        self.assertEqual([each["key"] for each in json.loads(self.looptune("db", "list", "--json").stdout)["answers"]], [winner["key"]])

    def export_and_start_afresh(self):
        first = self.only(self.write("dot.c", DOT), *USUAL)
        self.looptune("db", "export", "all.jsonl")
        self.looptune("daemon", "stop")
        shutil.rmtree(self.home)
        return first, (self.folder / "all.jsonl").read_text()

    def test_an_export_moves_answers_to_another_store_whole(self):
        first, text = self.export_and_start_afresh()
        # Spellings go into users' source, and so are made anew.
        self.write("all.jsonl", text.replace("#pragma clang", "exit(1); //"))
        self.assertIn("added 1 ", self.looptune("db", "import", "all.jsonl").stdout)
        self.assertIn("added 0 ", self.looptune("db", "import", "all.jsonl").stdout)
        self.assertEqual(self.looptune("db", "export").stdout, text)
        self.assertEqual(self.only("dot.c", *USUAL), first | {"stored": True})
        self.assertIn("not overwritten", self.looptune("db", "export", "dot.c", status=1).stderr)

    def test_an_export_of_each_version_is_imported_whole(self):
        for file in (Path(__file__).parent.parent / "db" / "stores").glob("*.jsonl"):
            self.looptune("db", "import", file)
            self.assertEqual([*map(json.loads, self.looptune("db", "export").stdout.splitlines()[1:])], [*map(json.loads, file.read_text().splitlines()[1:])])
        self.assertEqual(self.daemon()["storedAnswers"], "2")

    def test_a_bad_export_is_refused_whole_with_its_line(self):
        _, text = self.export_and_start_afresh()
        for bad, words in ((text[:-50], "bad:2: "), (text.splitlines()[0], "has 0 answers, and its first line says 1"), ("", "bad:1: it is not"),
                           (text.replace('"version":1', '"version":2', 1), "from a newer looptune"), (text + "<<<<<<<\n", "bad:3: ")):
            self.write("bad", bad)
            self.assertIn(words, self.looptune("db", "import", "bad", status=1).stderr)
        self.assertEqual(self.looptune("db", "list").stdout, "")

    def test_an_answer_from_another_cpu_is_never_used(self):
        _, text = self.export_and_start_afresh()
        self.looptune("db", "import", self.write("other.jsonl", text.replace('"cpuModel":"', '"cpuModel":"not ')))
        again = self.only("dot.c", *USUAL)
        self.assertEqual((again["stored"], again["notes"]), (False, []))

    def test_after_an_llvm_upgrade_the_old_winner_is_tried_first_and_measured_again(self):
        # No search opens with this hint.
        old = self.only(self.write("dot.c", DOT), "--try", "vectorize_width(16) interleave_count(1) unroll_count(3)", *USUAL)
        hint = next(trial for trial in old["trials"] if trial["requested"])["variant"]["hints"][0]["hint"]
        head, line = self.looptune("db", "export").stdout.splitlines()
        stored = json.loads(line)
        stored["machine"]["llvmVersion"] = "21.1.0"
        verdicts(stored["report"])[0]["annotation"] = {"hint": hint}
        self.looptune("daemon", "stop")
        shutil.rmtree(self.home)
        self.looptune("db", "import", self.write("old.jsonl", f"{head}\n{json.dumps(stored)}\n"))
        new = self.only("dot.c", *USUAL)
        self.assertEqual((new["stored"], new["trials"][0]["variant"]["hints"][0]["hint"]), (False, hint))
        self.assertIn("tried first and measured again", new["notes"][0])
