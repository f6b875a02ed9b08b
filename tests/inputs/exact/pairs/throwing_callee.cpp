// Unrolled, the stores would be packed after the last call of a group, which may throw.
unsigned get(long at);
void kernel(unsigned *__restrict out) {
  for (long i = 0; i < 32; i++) out[i] ^= get(i);
}
