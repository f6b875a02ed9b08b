// A nest that cannot have its hint stays as it was, with a reason.
// RUN: %simplified %s | %opt -passes=looptune-attach,looptune-guard -looptune-hint='0=outer_vectorize(4)' -looptune-hint='2=outer_vectorize(4)' \
// RUN:   -looptune-hint='4=outer_jam(2)' -looptune-hint='6=outer_vectorize(4)' -looptune-hint='8=search_vectorize(8)' \
// RUN:   -looptune-hint='9=search_vectorize(8)' -looptune-hint='10=search_vectorize(8)' -looptune-hint='11=outer_jam(2)' \
// RUN:   -looptune-hint='13=outer_vectorize(4)' -S 2>&1 | FileCheck %s --implicit-check-not=.guarded
#define EACH(index) for (long index = 0; index == 0 || index < n; index++)

// CHECK: shifts: no guard: one iteration may touch what another stores
void shifts(float a[][64], long n) { EACH(i) EACH(j) a[j][i + 1] = a[j][i] * 2; }

// CHECK: totals: no guard: each iteration needs a value of the one before
float totals(const float *a, long n) { float sum = 0; EACH(i) EACH(j) sum += a[i * n + j]; return sum; }

// CHECK: triangle: no guard: its iterations branch differently
void triangle(float *restrict out, const float *a, long n) { EACH(i) for (long j = 0; j < i; j++) out[i] += a[j]; }

// CHECK: ramp: no guard: it could change which floating-point constants the compiler folds
void ramp(float *restrict out, const float *a, long n) { EACH(i) EACH(j) out[j * n + i] = __builtin_expf((float)i) + a[j]; }

// CHECK: copies: no guard: whether it leaves may depend on what it stores
void copies(char *to, const char *from) { while ((*to++ = *from++)) {} }

// CHECK: looksUp: no guard: it reads other than one element after another
const unsigned char *looksUp(const unsigned char *text, const char *blank) { while (blank[*text]) text++; return text; }

// CHECK: divides: no guard: it has an operation that might trap after the exit
const int *divides(const int *parts, int whole) { while (whole / *parts > 1) parts++; return parts; }

// CHECK: stops: no guard: it can end early
void stops(int *restrict out, const int *a, int n) {
  for (int i = 0; i < n; i++) {
    EACH(j) out[i] += a[j * n + i];
    if (a[i] == 34) break;
  }
}

// CHECK: annotated: no guard: it asks for an object's size or annotation
struct Cell { int value __attribute__((annotate("kept"))); };
int annotated(const int *a, struct Cell *cell, long n) { int sum = 0; EACH(i) EACH(j) sum += a[j] * cell->value + i; return sum; }
