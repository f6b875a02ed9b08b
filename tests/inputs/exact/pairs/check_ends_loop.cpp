#include <vector>
// The inner bound wraps in the first row, so only the check ends that loop.
extern "C" void kernel(std::vector<int> &cells, std::size_t rows) {
  for (std::size_t row = 0; row < rows; row++)
    for (std::size_t at = 0; at < row - 1; at++) cells.at(at) += 7;
}
