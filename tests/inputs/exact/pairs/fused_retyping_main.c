#include <stdio.h>
#include <stdlib.h>
void kernel(const float *, int *, float *, int);
int main(void) {
  float levels[8] = {1, 1, 1, 1, 1, 1}, *scratch = calloc(64, sizeof(float));
  scratch[1] = 2.5f;
  kernel(scratch + 1, (int *)scratch, levels, 6);
  printf("%g\n", levels[3]);
}
