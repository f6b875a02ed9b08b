#include "run.h"
float answer(const float *, int);
int main() {
  float in[100] = {0, 0, 1e30f, 0, 0, 0, 0, 0, 0, 0, 1e30f}, out;
  RUN(out = answer(in, 10), out);
}
