"A package with tunable methods. `tune.jl` tunes them, and writes `LoopTune.toml` beside it."
module Filters

using LoopTune

export fir!, gaussian

"Filters `x` with the weights `h` into `y`. Throws a `BoundsError` if `x` is too short."
@tunable function fir!(y, x, h)
    for i in eachindex(y)
        total = zero(eltype(y))
        for (k, weight) in enumerate(h)
            total += weight * x[i+k-1]
        end
        y[i] = total
    end
    return y
end

"The weights of a Gaussian window at `offsets`."
@tunable gaussian(offsets, width) = @. exp(-(offsets / width)^2 / 2)

end
