#include "run.h"
double kernel(const double *x, double *o);
int main(void) { double x[100] = {1, 2}, o; printf("%a\n", kernel(x, &o)); }
