import sqlite3
from contextlib import closing

from support import DOT, SCALAR, Case, verdicts

USUAL = ("--arg", "n=768", "--", *SCALAR)


class Store(Case):
    def query(self, sql):
        with closing(sqlite3.connect(self.home / "looptune.db")) as database:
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
