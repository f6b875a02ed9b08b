#include <cstdio>
#include <stdexcept>
#include <vector>
extern "C" void kernel(std::vector<int> &, std::size_t);
int main() {
  std::vector<int> cells(100);
  try {
    kernel(cells, 10);
  } catch (const std::out_of_range &) {
    std::printf("%d\n", cells.back());
  }
}
