// KERNEL is the body of a function on data with zeros, negative numbers, huge ones and NaNs. It runs once for its
// flags, and again with a trap on each flag that it did not raise.
#define _GNU_SOURCE
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#define EACH(index) for (int index = 0; index < n; index++)
enum { Size = 67, Watched = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW };
__attribute__((noinline)) void kernel(float *out, const float *some, const float *gaps, int n) { KERNEL; }
float out[Size], some[Size * Size], gaps[Size * Size];
int main(void) {
  for (int i = 0; i < Size * Size; i++)
    some[i] = i % 7 == 6 ? 3e38f : i % 7 - 2, gaps[i] = i % 5 == 4 ? NAN : i % 61;
  feclearexcept(FE_ALL_EXCEPT);
  kernel(out, some, gaps, Size);
  printf("errno %d\n", errno);
  fprintf(stderr, "flags %x", fetestexcept(Watched));
  feenableexcept(Watched & ~fetestexcept(Watched));
  kernel(out, some, gaps, Size);
  fedisableexcept(Watched);
  for (int i = 0; i < Size; i++) printf("%a\n", isnan(out[i]) ? 0.5 : out[i]);
}
