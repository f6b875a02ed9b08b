"""Locked nests that call, assert or throw, run where a guard's early loads and a group's order could show."""

from locked import FLAGS, Locked

EXITS = """\
struct Steps { int (*then)(int); };
void f(int *out, int (*first)(int), struct Steps *steps, long n) { for (long i = 0; i < n; i++) { int x = first(out[i]); out[i] = steps->then(x); } }
int twice(int x) { return 2 * x; }
""", """\
static int quit(int x) { exit(puts("bad input") < 0); }
int main(void) { int a[8] = {0}; f(a, quit, (void *)0, 8L); }
"""
MERGES = """\
struct Node { int *data; };
void f(char *out, struct Node *node, struct Node **head, long n) {
  for (long i = 0; i < n; i++) { struct Node *next = *head; char more = next->data != 0; out[i] = *node->data + more; node = next; }
}
""", """\
int main(void) { int seven = 7, *first = &seven, *last = 0, **head = &last; char out; f(&out, &first, &head, 1L); printf("%d", out); }
"""
WATCHED = """\
static int seen[16];
static void show(int signal) { for (int at = 0; at < 16; at++) printf("%d ", seen[at]); exit(0); }
int main(void) { signal(SIGABRT, show); int in[32], out[16]; for (int at = 0; at < 32; at++) in[at] = at == 8 ? -9 : 1; f(seen, out, in, 8L, 2L); }
"""
BREAKS = """\
void f(int *seen, int *out, const int *in, long n, long m) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j == 0 || j < m; j++) {
      if (in[j * n + i] <= 0) { assert(in[j * n + i] == 0); break; }
      seen[j * n + i] = in[j * n + i];
    }
}
""", WATCHED
OVERWRITES = """\
void f(int *seen, int *out, const int *in, long n, long m) {
  for (long step = 0; step < m; step++) {
    seen[step] = 1;
    long i = 0;
    do { int sum = 0; long j = 0; do sum += in[j * n + i]; while (++j < m); assert(sum > 0); out[i] = sum; } while (++i < n);
    seen[step] = 2;
  }
}
""", WATCHED


class Callees(Locked):
    def test_the_tuned_build_prints_what_the_plain_one_does(self):
        for (nest, main), hints, printed in ((EXITS, ["guard(no_overlap) guard_callee(twice)"], "bad input\n"),
                                             (MERGES, ["guard(no_overlap)"], "7"),
                                             (BREAKS, ["guard(no_overlap) outer_vectorize(4)"], "1 " + "0 " * 15),
                                             (OVERWRITES, ["guard(no_overlap)", "guard(enclosed) outer_vectorize(4)"], "1 " + "0 " * 15)):
            with self.subTest(nest):
                self.write("f.c", "#include <assert.h>\n" + nest)
                self.write("main.c", "#include <signal.h>\n#include <stdio.h>\n#include <stdlib.h>\nvoid f();\n" + main)
                self.lock(*(self.entry("f.c", "f", hint, index) for index, hint in enumerate(hints)))
                self.cc(*FLAGS, "-w", "f.c", "main.c", "-o", "tuned")
                self.assertEqual(self.program("./tuned").stdout, printed)
