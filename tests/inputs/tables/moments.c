// args: n=2000
void moments(const float *a, int n, float *out) {
  float sum = 0, squares = 0, cubes = 0;
  for (int i = 0; i < n; i++) sum += a[i];
  for (int i = 0; i < n; i++) squares += a[i] * a[i];
  for (int i = 0; i < n; i++) cubes += a[i] * a[i] * a[i];
  out[0] = sum, out[1] = squares, out[2] = cubes;
}
