// classify SAMPLES: sends random samples through a network of two layers, and adds up each class's scores.
#include "layer.h"

#include <stdio.h>
#include <stdlib.h>

enum { Features = 200, Hidden = 240, Classes = 4 };

static void randomise(float *numbers, int count) {
  static unsigned state = 1;
  for (int i = 0; i < count; i++) {
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    numbers[i] = ((float)(state >> 16) / 32768) - 1;
  }
}

int main(int argc, char **argv) {
  static float first[Features * Hidden], second[Hidden * Classes];
  static float sample[Features], hidden[Hidden], scores[Classes];
  double totals[Classes] = {0};
  randomise(first, Features * Hidden);
  randomise(second, Hidden * Classes);
  for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 1000; left > 0; left--) {
    randomise(sample, Features);
    layer(first, sample, hidden, Features, Hidden);
    layer(second, hidden, scores, Hidden, Classes);
    for (int c = 0; c < Classes; c++)
      totals[c] += scores[c];
  }
  for (int c = 0; c < Classes; c++)
    printf("class %d: %.17g\n", c, totals[c]);
}
