#include "run.h"
unsigned kernel(const int *s, int n);
int main(void) { unsigned o; int s[32]; for (int i = 0; i < 32; i++) s[i] = i; RUN(o = kernel(s, 32), o); }
