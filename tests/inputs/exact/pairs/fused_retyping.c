// The second loop takes over the memory that held the scale.
void kernel(const float *scale, int *numbers, float *levels, int n) {
  for (int i = 0; i < n; i++) levels[i] *= *scale;
  for (int i = 0; i < n; i++) numbers[i] = i;
}
