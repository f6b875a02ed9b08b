// Horner's rule at many points.
// args: count=512 degree=24

void evaluate_polynomial(const double *factors, const double *at, double *values, int count, int degree) {
  for (int point = 0; point < count; point++) {
    values[point] = 0;
    for (int power = degree; power >= 0; power--)
      values[point] = values[point] * at[point] + factors[power];
  }
}
