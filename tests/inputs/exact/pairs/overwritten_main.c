#include "run.h"
float kernel(const float *a, const float *b, const int *use, int n);
int main(void) { float a[8] = {1, 1, INFINITY, 1, 1, 1, 1, 1}, b[8] = {0}, last; int use[8] = {1, 1, 1, 1, 1, 1, 1, 1}; RUN(last = kernel(a, b, use, 8), last); }
