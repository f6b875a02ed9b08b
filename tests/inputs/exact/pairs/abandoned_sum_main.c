#include "run.h"
float kernel(const float *, int);
int main(void) {
  float in[80] = {1e30f}, out;
  RUN(out = kernel(in, 10), out);
}
