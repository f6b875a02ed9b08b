#include <math.h>
void kernel(double *out, double *copy) { for (int i = 0; i < 200; i++) { out[i] = fmin(-0.25 * i, 0.0); copy[i] = out[200 - i]; } }
