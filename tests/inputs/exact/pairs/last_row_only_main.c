#include "run.h"
double kernel(const double *a, const double *b, int m, int k);
int main(void) { double a[4] = {INFINITY, 1, 1, 1}, b[4] = {0, 1, 1, 1}, last; RUN(last = kernel(a, b, 4, 5), last); }
