double total, count;
void kernel(double *o, const int *live, int n) { for (int i = 0; i < n; i++) { if (!live[i]) break; o[i] = total / count; } }
