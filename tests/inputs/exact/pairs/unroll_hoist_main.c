#include "run.h"
void kernel(double *o, const int *use, double x, int n);
int main(void) { double o[200] = {0}; int u[100]; for (int i = 0; i < 100; i++) u[i] = i; RUN(kernel(o, u, 3, 4), o); }
