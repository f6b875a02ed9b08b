#include "layer.h"

void layer(const float *weights, const float *in, float *out, int inputs, int outputs) {
  for (int j = 0; j < outputs; j++) {
    float sum = 0;
    for (int i = 0; i < inputs; i++)
      sum += in[i] * weights[i * outputs + j];
    out[j] = sum > 0 ? sum : 0;
  }
}
