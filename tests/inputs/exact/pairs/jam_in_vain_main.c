#include "run.h"
void kernel(float *, const float *, int);
int main(void) {
  float in[80] = {1e30f, 0, 0, 0, 0, 1e30f}, out;
  RUN(kernel(&out, in, 64), out);
}
