#pragma once

namespace looptune {

/// From here on the process can compute, allocate and use the descriptors that it has; other system calls
/// fail with EPERM. A function called with made-up arguments can then neither touch files nor start programs.
/// Throws Failure if the kernel refuses.
void restrictSystemCalls();

} // namespace looptune
