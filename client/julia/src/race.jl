# The experiment that decides, as the daemon's does: paired rounds in shuffled order, several copies of each version's
# code and of the data, and a second default as a control.

const COPIES = 3
const SAMPLE_SECONDS = 50e-6

"The default's time over a version's: the estimate, and the ends of its interval."
const Speedup = NTuple{3,Float64}

"Seconds for one call on each of `pool`'s arguments, `passes` times over."
@noinline function time_calls(f::F, pool::Vector{A}, passes::Int)::Float64 where {F,A}
    start = time_ns()
    for _ in 1:passes, arguments in pool
        Base.donotdelete(@noinline f(arguments...))
    end
    return max(time_ns() - start, 1) * 1e-9
end

middle_of(sorted::Vector{Float64})::Float64 = sqrt(sorted[(end+1)÷2] * sorted[end÷2+1])
median_of(ratios::Vector{Float64})::Float64 = middle_of(sort(ratios))

"The median with a sign-test interval that holds for all `rivals` together."
function speedup_of(ratios::Vector{Float64}, rivals::Int)::Speedup
    sorted = sort(ratios)
    count = length(sorted)
    below(k::Int) = sum(each -> binomial(big(count), each), 0:k) / big(2)^count
    outside = something(findlast(k -> below(k - 1) <= 0.025 / rivals, 1:count÷2), 0)
    middle = middle_of(sorted)
    return outside == 0 ? (middle, 0.0, Inf) : (middle, sorted[outside], sorted[end+1-outside])
end

"How a version is sampled. If a call changes its arguments, every call gets fresh ones, or the data would drift."
struct Track
    arguments::Tuple
    mutates::Bool
    "The arguments, at several places."
    pools::Vector{Vector}
    "Seconds for a call of the default."
    once::Float64
    calls::Int
end

"Also compiles the versions, each given as its copies. The first is the default."
function track_for(versions::Vector{Vector{Function}}, arguments::Tuple, mutates::Bool)::Track
    pools = Vector[[deepcopy(arguments)] for _ in 1:4]
    for copies in versions, f in copies
        invokelatest(time_calls, f, deepcopy(pools[1]), 1)
    end
    once = minimum(invokelatest(time_calls, versions[1][1], deepcopy(pools[1]), 1) for _ in 1:3)
    calls = clamp(ceil(Int, SAMPLE_SECONDS / once), 1, mutates ? clamp((1 << 17) ÷ max(Base.summarysize(arguments), 1), 1, 64) : 10_000)
    return Track(arguments, mutates, pools, once, calls)
end

function sample(track::Track, copies::Vector{Function}, round::Int)::Float64
    (; arguments, mutates, calls) = track
    f = copies[mod1(round, end)]
    fresh() = mutates ? [deepcopy(arguments) for _ in 1:calls] : track.pools[mod1(round, end)]
    track.once < 1e-3 && invokelatest(time_calls, f, fresh(), mutates ? 1 : cld(calls, 4))
    return invokelatest(time_calls, f, fresh(), mutates ? 1 : calls)
end

"The speed-up of each version after the first."
function race(track::Track, versions::Vector{Vector{Function}}, seconds::Float64)::Vector{Speedup}
    rounds = clamp(floor(Int, seconds / (3 * track.once * track.calls * length(versions))), 12, 120)
    times = zeros(rounds, length(versions))
    order = collect(eachindex(versions))
    random = Xoshiro(1)
    for round in 1:rounds
        # The machine's mood changes over time, and a gain must outlast it.
        round % (rounds ÷ 4) == 0 && sleep(0.05)
        for version in shuffle!(random, order)
            times[round, version] = sample(track, versions[version], round)
        end
    end
    return [speedup_of(times[:, 1] ./ times[:, version], length(versions) - 1) for version in 2:length(versions)]
end
