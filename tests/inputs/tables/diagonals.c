// args: n=1000
void diagonals(int n, float c[1000][1024], float a[1000][1024]) {
  for (int j = 1; j < n; j++)
    for (int i = j; i < n; i++) c[i][j] = c[i - 1][j - 1] * 0.5f + a[i][j];
}
