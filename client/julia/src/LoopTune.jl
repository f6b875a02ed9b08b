"""
Finds the loop hints that make a Julia method fastest on this CPU: see [`@tunable`](@ref),
[`LoopTune.tune`](@ref) and [`@loopinfo`](@ref).
"""
module LoopTune

using Base64: base64encode
using InteractiveUtils: code_llvm
using Printf: @sprintf
using Random: Xoshiro, shuffle!
using SHA: sha256
import TOML

export @tunable, @loopinfo
public tune, Verdict

include("loops.jl")
include("hints.jl")
include("store.jl")
include("tunable.jl")
include("json.jl")
include("snapshot.jl")
include("daemon.jl")
include("obstacles.jl")
include("judge.jl")
include("comparison.jl")
include("race.jl")
include("tune.jl")

end
