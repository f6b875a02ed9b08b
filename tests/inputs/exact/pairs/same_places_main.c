#include "run.h"
void kernel(float *out, const float *a, const float *b, int m);
int main(void) { float a[4] = {INFINITY, 1, 1, 1}, b[3] = {0, 1, 1}, out[3]; RUN(kernel(out, a, b, 4), out); }
