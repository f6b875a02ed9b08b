#include "run.h"
void kernel(double *o, const int *live, int n);
int main(void) { extern double total, count; double o[8] = {0}; int live[8] = {0}; total = 5; RUN(kernel(o, live, 8), o); }
