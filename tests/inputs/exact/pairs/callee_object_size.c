char table[16];
long size(char *p) { return __builtin_object_size(p, 0); }
void kernel(long (*f)(char *), long *o, int n) { for (int i = 0; i < n; i++) o[i] = f(table); }
