#include "run.h"
void kernel(float *out, const float *in, int n);
extern int calls;
int main(void) {
  static float in[4096], out[4096];
  for (int i = 0; i < 4096; i++) in[i] = (i - 2000) / 256.0f;
  fesetround(FE_TONEAREST);
  RUN(kernel(out, in, 4096), out);
  fprintf(stderr, "%d\n", calls);
}
