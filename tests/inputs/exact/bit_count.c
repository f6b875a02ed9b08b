int kernel(const unsigned long *words, int n) {
  int sum = 0;
  for (int i = 0; i < n; i++) sum += __builtin_popcountl(words[i]);
  return sum;
}
