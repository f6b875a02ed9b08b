from locked import FLAGS, WIDE, Locked
from support import DOT, require

SCCACHE = require("sccache")


class Sccache(Locked):
    def test_a_hinted_compile_is_cached_until_its_hint_changes(self):
        self.env.update(SCCACHE_DIR=str(self.folder / "cache"), SCCACHE_SERVER_UDS=str(self.folder / "cache.sock"),
                        SCCACHE_CONF=str(self.write("cache.toml", "")))
        self.program(SCCACHE, "--start-server")
        self.addCleanup(self.program, SCCACHE, "--stop-server")
        self.write("dot.c", DOT)
        for hint in (WIDE, WIDE, "vectorize(disable)"):
            self.lock(self.entry("dot.c", "dot", hint))
            self.cc(*FLAGS, "-MD", "-c", "dot.c", compiler=(SCCACHE, "clang-22"))
            self.assertEqual(self.without_evidence("dot.o"), self.code("dot.c"))
        self.assertRegex(self.program(SCCACHE, "--show-stats").stdout, r"Cache hits +1\n")
