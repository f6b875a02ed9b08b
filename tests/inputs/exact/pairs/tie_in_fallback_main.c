#include "run.h"
float kernel(const float *a, float *b, int n);
int main(void) { float a[1] = {-0.0f}, b[1], least; RUN(least = kernel(a, b, 1), least); }
