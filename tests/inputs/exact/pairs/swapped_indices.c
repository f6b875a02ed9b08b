unsigned one[101], other[101];
long kernel(const unsigned *map, const long *grid, int n) {
  long sum = 0;
  for (int i = 0; i < n; i++) {
    unsigned *from = i & 1 ? one : other, *to = i & 1 ? other : one;
    sum += grid[map[from[i]]];
    to[i + 1] = sum & 3;
  }
  return sum;
}
