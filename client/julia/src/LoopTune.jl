"""
Finds the loop hints that make a Julia method fastest on this CPU: see [`@tunable`](@ref),
[`LoopTune.tune`](@ref) and [`@loopinfo`](@ref).
"""
module LoopTune

using Base64: base64decode, base64encode
using InteractiveUtils: InteractiveUtils, code_llvm
using Base.Libc.Libdl: dlopen, dlsym
using Printf: @sprintf
using Random: Xoshiro, shuffle!
using SHA: sha256
import TOML

# Its code is run once, so inferring it for several methods of a call would cost more than it saves.
Base.Experimental.@max_methods 1

export @tunable, @loopinfo
public tune, Verdict

include("loops.jl")
include("hints.jl")
include("json.jl")
include("code.jl")
include("obstacles.jl")
include("regions.jl")
include("rounding.jl")
include("frames.jl")
include("outline.jl")
include("store.jl")
include("nests.jl")
include("library.jl")
include("dispatch.jl")
include("tunable.jl")
include("snapshot.jl")
include("recording.jl")
include("daemon.jl")
include("judge.jl")
include("comparison.jl")
include("race.jl")
include("report.jl")
include("nominees.jl")
include("tune.jl")
include("precompile.jl")

end
