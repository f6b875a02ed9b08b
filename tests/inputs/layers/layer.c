#include "layer.h"

#ifdef __cplusplus
#include <cstdio>
#include <stdexcept>
struct Farewell {
  ~Farewell() { if (std::uncaught_exceptions()) std::puts("unwound"); }
};
#endif

double clipped(double sum) { return sum < 0 ? 0 : sum; }

void forward(const struct Layer *layer, const double *in, double *out) {
#ifdef __cplusplus
  const Farewell farewell;
  if (!in)
    throw std::invalid_argument("thrown by the layer");
#endif
  if (!out)
    refuse("thrown through the layer");
  for (int j = 0; j < layer->outputs; j++) {
    double sum = 0;
    for (int k = 0; k < layer->inputs; k++)
      sum += layer->weights[j * layer->inputs + k] * in[k];
    out[j] = layer->activation(sum);
  }
}
