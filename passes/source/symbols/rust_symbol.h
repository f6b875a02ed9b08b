#pragma once

#include <string>
#include <string_view>

namespace looptune {

/// The path that a symbol of rustc's stands for, as in `image::blur::{{closure}}`; empty for any other
/// symbol. It has no hash, so it is the same in each checkout and each version of the crate.
std::string rustPath(std::string_view symbol);

} // namespace looptune
