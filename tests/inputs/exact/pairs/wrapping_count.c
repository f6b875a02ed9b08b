// The plain build reads past `ring`, and a copy for short calls would not.
#include <stddef.h>
void kernel(float *restrict out, const float *restrict ring, int n) {
  for (unsigned i = 0; i < (size_t)n; i++) out[i + 5] -= ring[(i + 1) & 7];
}
