#include <stdio.h>
void kernel(int *);
int main(void) {
  _Alignas(4096) static int cells[64];
  for (int i = 0; i < 64; i++) cells[i] = i < 60 ? 7 : -1;
  kernel(cells);
  for (int i = 0; i < 60; i++) printf("%d", cells[i]);
}
