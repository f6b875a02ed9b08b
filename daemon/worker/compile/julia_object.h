#pragma once

namespace looptune {

/// `looptune-worker julia` compiles the nests of a Julia method with given hints, as the daemon's finalists
/// are compiled, and with no daemon. It runs none of the code. The request is JSON on standard input and the
/// reply JSON on standard output. The format is private to a release; client/julia/src/library.jl is the
/// other end. Returns the exit status.
int compileForJulia();

} // namespace looptune
