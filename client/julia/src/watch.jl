# A second hardware thread on the core changes which code is faster. So, as in the daemon, a small winner is raced on
# with a probe, and the rounds are sorted by whether the core was shared.

const SMALL_GAIN = 1.5
"The clock's speed moves a probe by some percent; a second thread about doubles it."
const ALONE_UP_TO, SHARED_FROM = 1.1, 1.4
const FEWEST_ALONE, ENOUGH_ALONE, FEWEST_SHARED = 5, 20, 32
const LEAST_WATCH_SECONDS, MOST_WATCH_SECONDS = 0.12, 0.72

"Seconds for some microseconds of code that is limited by the width of the core alone."
@noinline function probe()::Float64
    start = time_ns()
    for _ in 1:150
        Base.llvmcall("""call void asm sideeffect ".rept 256\\0Anop\\0A.endr", ""()\nret void""", Cvoid, Tuple{})
    end
    return max(time_ns() - start, 1) * 1e-9
end

"A speed-up on a core of its own and on a shared one, each `nothing` if there were too few such rounds."
const Findings = @NamedTuple{alone::Union{Float64,Nothing}, shared::Union{Float64,Nothing}}

"`crowding` has each round's probes, as a multiple of the quickest of all."
function findings_of(ratios::Vector{Float64}, crowding::Vector{Float64})::Findings
    typical(chosen::Vector{Float64}, fewest::Int) = length(chosen) < fewest ? nothing : median_of(chosen)
    return Findings((typical(ratios[crowding.<=ALONE_UP_TO], FEWEST_ALONE), typical(ratios[crowding.>=SHARED_FROM], FEWEST_SHARED)))
end

"The speed-up with an interval that holds the gain on a lone core, and any loss on a shared one."
function widened(speedup::Speedup, findings::Findings)::Speedup
    shared = something(findings.shared, Inf)
    return (speedup[1], min(speedup[2], something(findings.alone, Inf), shared < 1 ? shared : Inf), speedup[3])
end

"The rounds' speed-ups for each version after the first, and their crowding."
function probed_race(track::Track, versions::Vector{Vector{Function}})::Tuple{Vector{Vector{Float64}},Vector{Float64}}
    times, probes = [Float64[] for _ in versions], Float64[]
    quickest, start = probe(), time()
    order, random = collect(eachindex(versions)), Xoshiro(2)
    while time() - start < (count(<=(ALONE_UP_TO * quickest), probes) < ENOUGH_ALONE ? MOST_WATCH_SECONDS : LEAST_WATCH_SECONDS)
        taken = map(shuffle!(random, order)) do version
            push!(times[version], sample(track, versions[version], length(probes) + 1))
            return probe()
        end
        quickest = min(quickest, minimum(taken))
        push!(probes, sum(taken) / length(taken))
    end
    return [times[1] ./ each for each in times[2:end]], probes ./ quickest
end
