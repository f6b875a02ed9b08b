#include "run.h"
void kernel(double *out, const double *in, int n);
// It rounds otherwise than `sin` and `cos`, as that of glibc did before 2.36.
void sincos(double x, double *s, double *c) { __asm__("fsincos" : "=t"(*c), "=u"(*s) : "0"(x)); }
int main(void) { static double in[50000], out[50000]; for (int i = 0; i < 50000; i++) in[i] = i * 6e-5; RUN(kernel(out, in, 50000), out); }
