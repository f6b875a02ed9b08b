#include <stdio.h>
long kernel(const int *, int *, int, long);
int main(void) {
  for (int at = 0; at < 40; at++) {
    _Alignas(4096) int cells[100] = {0}, left = 1;
    cells[at] = 50;
    printf("%ld ", kernel(cells, &left, 10, 100));
  }
}
