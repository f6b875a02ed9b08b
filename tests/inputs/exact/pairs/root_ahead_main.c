#include "run.h"
void kernel(float *o, const float *x, int n);
int main(void) { float o[3] = {0}, x[7] = {1, -1, 4, 2, -3, 5, 6}; RUN(kernel(o, x, 3), o); }
