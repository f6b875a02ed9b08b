// Counts the calls of expf, and hands them on.
#include <math.h>
int calls;
float __real_expf(float);
float sloppy(float x) { return exp(x) * (1 + 2e-8); }
float __wrap_expf(float x) { return ++calls, __real_expf(x); }
