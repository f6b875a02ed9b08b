# JULIA_LOAD_PATH=client/julia: julia examples/dot8.jl
using LoopTune

@tunable function dot8(a, b)
    total = Int32(0)
    @inbounds for i in eachindex(a, b)
        total += Int32(a[i]) * Int32(b[i])
    end
    return total
end

LoopTune.tune(dot8, rand(Int8, 768), rand(Int8, 768))
