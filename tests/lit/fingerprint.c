// A fingerprint follows the code, callees included, and neither names nor places.
// RUN: %unoptimised -fno-strict-aliasing %s | %opt -passes='print<looptune-fingerprints>' -disable-output | FileCheck %s
#include <assert.h>

struct Point { int x; };
struct Cell { int value; };
static int twice(int v) { return 2 * v; }
static int doubled(int w) { return 2 * w; }
static int thrice(int v) { return 3 * v; }
static int once_more(int v) { return 2 * v; }

// CHECK: {{^}}original: [[SAME:[0-9a-f]+]]
void original(struct Point *p, int n) { assert(n > 0); while (n--) p[n].x = twice(n); }

// CHECK: {{^}}renamed: [[SAME]]
void renamed(struct Cell *cells, int count) {
  assert(count > 0);
  while (count--)
    cells[count].value = doubled(count);
}

// CHECK-NOT: {{^}}other_callee: [[SAME]]
// CHECK-NOT: {{^}}restricted: [[SAME]]
// CHECK: {{^}}last:
void other_callee(struct Point *p, int n) { assert(n > 0); while (n--) p[n].x = thrice(n); }
void restricted(struct Point *restrict p, int n) { assert(n > 0); while (n--) p[n].x = once_more(n); }
void last(void) {}
