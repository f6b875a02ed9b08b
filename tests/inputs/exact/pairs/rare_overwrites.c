// A rare store changes the element that the next iteration remembers.
void kernel(int *cells) {
  int before = 1, now;
  do {
    now = *cells;
    if (now == before) *cells = 0;
    before = now;
    cells++;
  } while (now >= 0);
}
