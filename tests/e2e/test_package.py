"""An installation, in a prefix that it was not made for, with the build folder off the PATH."""

import os
import shutil

from support import BIN, DOT, INPUTS, REAL_BIN, SCALAR, Case



class Installed(Case):
    def use(self, prefix):
        self.use_real_clock()
        self.env["PATH"] = self.env["PATH"].replace(str(REAL_BIN), str(prefix / "bin"))
        self.examples = prefix / "share" / "doc" / "looptune" / "examples"
        for file in prefix.rglob("*"):
            if file.is_file() and file.suffix != ".a":
                self.assertNotIn(bytes(REAL_BIN.parent / "lib"), file.read_bytes(), file)
                self.assertNotIn(bytes(REAL_BIN), file.read_bytes(), file)

    def build(self, name, prefix, *options):
        shutil.copytree(self.examples / name, self.folder / name)
        self.program("cmake", "-S", name, "-B", f"{name}/build", "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}", *options)
        self.program("cmake", "--build", f"{name}/build")

    def test_the_deb_names_what_it_needs_tunes_a_file_and_builds_a_project(self):
        self.program("cpack", "--config", REAL_BIN.parent / "CPackConfig.cmake", "-B", "deb")
        (deb,) = (self.folder / "deb").glob("*.deb")
        needs = {each.split()[0] for each in self.program("dpkg-deb", "--field", deb, "Depends").stdout.split(",")}
        self.assertLessEqual({"clang-22", "libllvm22", "libclang-cpp22", "libgrpc++1.51", "libseccomp2", "libsqlite3-0", "libdw1"}, needs)
        self.assertIn("Inst looptune", self.program("apt-get", "--simulate", "install", deb).stdout)
        self.program("dpkg-deb", "--extract", deb, "root")
        prefix = self.folder / "root" / "usr"
        self.use(prefix)

        self.assertIn("vectorize_width", self.program("looptune", "tune", self.write("dot.c", DOT), "--arg", "n=768", "-v", "--", *SCALAR).stdout)
        self.assertEqual(os.readlink(f"/proc/{self.daemon()['pid']}/exe"), str(prefix / "bin" / "looptuned"))
        self.build("search", prefix, "-DCMAKE_CXX_COMPILER=clang++-22", f"-DCMAKE_CXX_FLAGS={' '.join(SCALAR)}")
        self.assertTrue(list(self.folder.glob("search/build/.looptune/commands/*")))

        page = self.program("man", "--warnings", "--local-file", prefix / "share/man/man1/looptune.1")
        self.assertEqual(page.stderr, "")
        self.assertIn("looptune tune", page.stdout)
        for completion in ("bash-completion/completions/looptune", "zsh/vendor-completions/_looptune"):
            self.assertIn("--write-lock", (prefix / "share" / completion).read_text())
        (start,) = (line for line in (prefix / "lib/systemd/system/looptuned.service").read_text().splitlines() if line.startswith("ExecStart="))
        self.looptune("daemon", "stop")
        self.assertIn("TLS needs %d/ca.pem", self.program(*start.removeprefix("ExecStart=").split(), status=1).stderr)

    def test_programs_build_against_the_library_with_cmake_and_with_pkg_config(self):
        self.program("cmake", "--install", REAL_BIN.parent, "--prefix", "first")
        prefix = (self.folder / "first").rename(self.folder / "moved")
        self.use(prefix)
        self.env["PATH"] = self.env["PATH"].split(os.pathsep, 1)[1]
        self.build("client", prefix, "-DCMAKE_CXX_COMPILER=g++")
        shutil.copy(BIN / "looptune-worker", prefix / "bin")
        said = self.program("client/build/jit", "--scalar").stdout
        self.assertRegex(said, r"(?s)<\d+ x i8>.*hinted loops: 1\ndot: 3072")

        self.program("clang-22", "-O3", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c", self.write("dot.c", DOT))
        self.assertRegex(self.program("client/build/ask", "dot.bc").stdout, r"^dot:0: \S")
        self.env |= {"PKG_CONFIG_PATH": str(prefix / "lib" / "pkgconfig"), "LD_LIBRARY_PATH": str(prefix / "lib")}
        # This one was written against the oldest release.
        self.program("clang++-22", "-std=c++20", INPUTS.parent / "released" / "ask.cpp", *self.program("pkg-config", "--cflags", "--libs", "looptune").stdout.split())
        self.assertRegex(self.program("./a.out", "dot.bc").stdout, r"^dot:0: \S")
        self.program("protoc", "-I", prefix / "include", "--python_out=.", "looptune/v1/store.proto")
