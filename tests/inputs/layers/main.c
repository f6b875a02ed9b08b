#include "layer.h"

#include <stdio.h>
#include <stdlib.h>
#ifdef __cplusplus
#include <stdexcept>
void refuse(const char *why) { throw std::runtime_error(why); }
#else
void refuse(const char *why) { exit(puts(why)); }
#endif

static double weights[64 * 96], in[96], out[64];

int main(void) {
  const struct Layer layer = {96, 64, weights, clipped};
  double total = 0;
  for (int at = 0; at < 64 * 96; at++)
    weights[at] = (at % 23 - 9) / 7.0;
  for (int round = 0; round < 20000; round++) {
    in[round % 96] = round % 11 / 3.0;
    forward(&layer, in, out);
    total += out[round % 64];
  }
  printf("%a\n", total);
#ifdef __cplusplus
  try { forward(&layer, 0, out); } catch (const std::logic_error &error) { puts(error.what()); }
  try { forward(&layer, in, 0); } catch (const std::runtime_error &error) { puts(error.what()); }
#endif
}
