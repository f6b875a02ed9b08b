void kernel(short *restrict b, const short *d, int n, int m) {
  for (int i = 0; i < n; i++) {
    int total = 0;
    for (int j = 0; j < m; j++) total += (d[j * n + i] + d[i * m + j]) & 1023;
    b[n - 1 - i] = total & 1023;
  }
}
