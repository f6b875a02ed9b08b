// Where the first negative number is.
// args: n=2000
#include <stdint.h>

int first_negative(const int32_t *numbers, int n) {
  int at = 0;
  while (at < n && numbers[at] >= 0)
    at++;
  return at;
}
