"""The daemon, as a client that has only reflection sees it."""

import base64
import json

import test_remote
from support import DOT, SCALAR, require

GRPCURL = require("grpcurl")


class Grpcurl(test_remote.Shared):
    def curl(self, *arguments, request=None, certificate=True, status=0):
        one = self.tls / "one"
        options = ["-cacert", one / "ca.pem"] + (["-cert", one / "cert.pem", "-key", one / "key.pem"] if certificate else [])
        options += ["-d", json.dumps(request)] if request else []
        return self.program(GRPCURL, "-connect-timeout", "3", *options, self.address, *arguments, status=status).stdout

    def test_health_and_reflection(self):
        self.assertLessEqual({"looptune.v1.Tuner", "looptune.v1.Store", "grpc.health.v1.Health"}, set(self.curl("list").split()))
        self.assertIn("rpc TuneInChunks", self.curl("describe", "looptune.v1.Tuner"))
        for service in ("", "looptune.v1.Tuner"):
            self.assertEqual(json.loads(self.curl("grpc.health.v1.Health/Check", request={"service": service})), {"status": "SERVING"})

    def test_a_whole_request(self):
        ir = self.program("clang-22", *SCALAR, "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-o", "-", self.write("dot.c", DOT)).stdout
        said = self.curl("looptune.v1.Tuner/Tune", request={"kernel": {"module": base64.b64encode(ir.encode()).decode(), "options": {"noLoopVectorize": True}}})
        self.assertIn('"kind": "FASTER"', said)

    def test_no_certificate_and_no_tls_get_nothing(self):
        self.curl("list", certificate=False, status=1)
        self.program(GRPCURL, "-connect-timeout", "1", "-plaintext", self.address, "list", status=1)
