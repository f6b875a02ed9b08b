#include "run.h"
void kernel(float *y, const float *v, const int *count, int n, int m);
int main(void) { float y[4] = {0}, v[2] = {1, 1}; int count[4] = {2, 0, 2, 2}; RUN(kernel(y, v, count, 4, 2), y); }
