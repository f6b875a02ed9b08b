#include "run.h"
void kernel(double *out, double *copy);
int main(void) { double o[201] = {0}, p[200]; RUN(kernel(o, p), o); printf("%g\n", o[0]); }
