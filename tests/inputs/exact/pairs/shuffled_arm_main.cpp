#include <stdio.h>
typedef float v4 __attribute__((vector_size(16)));
void kernel(v4 *, const v4 *, const v4 *, int);
int main() { v4 o[2], a[2] = {{1, -2, 3, 4}, {-5, 6, 7, -8}}, b[2] = {{2, 3, 4, 5}, {6, 7, 8, 9}};
  kernel(o, a, b, 2); for (v4 v : o) printf("%g %g %g %g\n", v[0], v[1], v[2], v[3]); }
