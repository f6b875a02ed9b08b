/* A small program that is both C and C++. In C++ exceptions cross between its files in both directions. */
struct Layer {
  int inputs, outputs;
  double *weights;
  double (*activation)(double);
};

double clipped(double sum);
void forward(const struct Layer *layer, const double *in, double *out);
void refuse(const char *why);
