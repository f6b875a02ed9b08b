# Taking the samples, as the daemon's experiment does: paired rounds in shuffled order, on several copies of each
# version's code and of the data.

const COPIES = 3
const SAMPLE_SECONDS = 50e-6

const PLACEMENTS = 4

"Seconds for one call on each of `pool`'s arguments, `passes` times over."
@noinline function time_calls(f::F, pool::Vector{A}, passes::Int)::Float64 where {F,A}
    start = time_ns()
    for _ in 1:passes, arguments in pool
        Base.donotdelete(@noinline f(arguments...))
    end
    return max(time_ns() - start, 1) * 1e-9
end

"How a version is sampled. If a call changes its arguments, every call gets fresh ones, or the data would drift."
struct CallTimer
    arguments::Tuple
    mutates::Bool
    "The arguments, at several places."
    pools::Vector{Vector}
    "Seconds for a call of the default."
    once::Float64
    calls::Int
end

"Also compiles the versions, each given as its copies. The first is the default."
function timer_for(versions::Vector{Vector{Function}}, @nospecialize(arguments::Tuple), mutates::Bool)::CallTimer
    pools = Vector[[deepcopy(arguments)] for _ in 1:PLACEMENTS]
    for copies in versions, f in copies
        invokelatest(time_calls, f, deepcopy(pools[1]), 1)
    end
    once = minimum(invokelatest(time_calls, versions[1][1], deepcopy(pools[1]), 1) for _ in 1:3)
    calls = clamp(ceil(Int, SAMPLE_SECONDS / once), 1, mutates ? clamp((1 << 17) ÷ max(Base.summarysize(arguments), 1), 1, 64) : 10_000)
    return CallTimer(arguments, mutates, pools, once, calls)
end

function sample(timer::CallTimer, copies::Vector{Function}, round::Int)::Float64
    (; arguments, mutates, calls) = timer
    f = copies[mod1(round, end)]
    fresh() = mutates ? [deepcopy(arguments) for _ in 1:calls] : timer.pools[mod1(round, end)]
    timer.once < 1e-3 && invokelatest(time_calls, f, fresh(), mutates ? 1 : cld(calls, 4))
    return invokelatest(time_calls, f, fresh(), mutates ? 1 : calls)
end

"Seconds for a run of no-ops, which take twice as long if another hardware thread is using the core."
@noinline function probe()::Float64
    start = time_ns()
    for _ in 1:150
        Base.llvmcall("""call void asm sideeffect ".rept 256\\0Anop\\0A.endr", ""()\nret void""", Cvoid, Tuple{})
    end
    return max(time_ns() - start, 1) * 1e-9
end

"The times of each version by round, the mean of each round's probes, and the quickest probe."
function heat(timer::CallTimer, versions::Vector{Vector{Function}}, rounds::Int, per_block::Int)::NamedTuple
    times, probes, quickest = [Float64[] for _ in versions], Float64[], probe()
    order, random = collect(eachindex(versions)), Xoshiro(1)
    for round in 1:rounds
        # The machine's speed drifts, so the blocks are spread out in time.
        round > 1 && mod1(round, per_block) == 1 && sleep(0.05)
        taken = map(shuffle!(random, order)) do version
            push!(times[version], sample(timer, versions[version], round))
            return probe()
        end
        quickest = min(quickest, minimum(taken))
        push!(probes, sum(taken) / length(taken))
    end
    return (; times, probes, quickest)
end

"The judge's findings on each version that `facts` describes. Before those, `versions` has the default and the control."
function judged_race(judge::Judge, timer::CallTimer, versions::Vector{Vector{Function}}, facts::Vector{NamedTuple}, min_gain::Float64, seconds::Float64)::Vector{Any}
    reply = ask(judge, (; minGain=min_gain, seconds, secondsPerArm=3 * timer.once * timer.calls, variants=facts, placements=timer.mutates ? 1 : PLACEMENTS))
    while reply isa Dict
        reply = ask(judge, heat(timer, versions[Int.(reply["arms"])], Int(reply["rounds"]), Int(reply["roundsPerBlock"])))
    end
    return reply
end
