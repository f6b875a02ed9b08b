import os

import lit.formats

config.name = "looptune"
config.test_format = lit.formats.ShTest(execute_external=False)
config.suffixes = [".ll", ".c", ".cpp"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = lit_config.params["scratch"]
config.environment["PATH"] = lit_config.params["tools"] + os.pathsep + os.environ["PATH"]
config.substitutions += [
    ("%opt", f"opt -load-pass-plugin='{lit_config.params['plugin']}'"),
    # Guards come after the first half of the pipeline, and this is ThinLTO's name for stopping there.
    ("%simplified", "clang -O2 -flto=thin -emit-llvm -c -o -"),
    ("%unoptimised", "clang -O3 -g -Xclang -disable-llvm-passes -emit-llvm -c -o -"),
]
