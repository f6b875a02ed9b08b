#include "run.h"
void kernel(float *o, const float *a, const float *b);
int main(void) { float o[8], a[8] = {1, 1, 1, 1, 1}, b[8] = {1, 1, 1, 1, 0, 1, 1, 1}; RUN(kernel(o, a, b), o); }
