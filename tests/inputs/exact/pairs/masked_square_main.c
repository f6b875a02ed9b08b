#include "run.h"
void kernel(float *o, const float *x, int n);
int main(void) { float o[16] = {0}, x[16] = {1, 1e30f}; RUN(kernel(o, x, 16), o); }
