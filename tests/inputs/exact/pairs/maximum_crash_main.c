#include "run.h"
void kernel(float *o, const float *a, const float *b, const int *k, int n);
int main(void) {  }
