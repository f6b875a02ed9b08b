// looptune-layouts OWN CLANGS: prints the first difference between the types of two objects of one source. It
// is a program of its own so that the launcher need not load libdw.
#include "client/toolchain/layouts/layouts.h"

#include <iostream>

int main(int count, char **arguments) try {
  using looptune::Layouts;
  if (count != 3)
    throw std::invalid_argument("it takes two objects");
  std::cout << differenceBetween(Layouts::read(arguments[1]), Layouts::read(arguments[2]));
  return 0;
} catch (const std::exception &error) {
  std::cerr << "looptune-layouts: error: " << error.what() << "\n";
  return 1;
}
