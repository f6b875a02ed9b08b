// Unrolled, the plain build computes only the element that is read.
double kernel(const double *in) {
  double squares[40];
  for (int i = 0; i < 40; i++) squares[i] = in[i] * in[i];
  return squares[1];
}
