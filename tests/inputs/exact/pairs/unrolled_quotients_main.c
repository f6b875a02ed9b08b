#include "run.h"
float kernel(const float *w, int n);
int main(void) { float o, w[40]; for (int i = 0; i < 40; i++) w[i] = i + 1; RUN(o = kernel(w, 40), o); }
