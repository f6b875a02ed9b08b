"""
What [`LoopTune.tune`](@ref) found. `kind` is `:faster`, `:keep_default` or `:not_tunable`, and the last two have a
`reason`. `speedup` and `interval` were measured in Julia. `hints` has the winner's loopinfo by the line of its loop,
and `classes` what it assumes. Each piece of `advice` is a measured gain that needs something of you.
"""
Base.@kwdef struct Verdict
    kind::Symbol
    reason::String = ""
    speedup::Float64 = 1.0
    interval::Tuple{Float64,Float64} = (1.0, 1.0)
    hints::Vector{Pair{Int,Tuple}} = Pair{Int,Tuple}[]
    classes::Vector{String} = String[]
    advice::Vector{String} = String[]
    stored::Bool = false
end

Base.show(io::IO, verdict::Verdict)::Nothing =
    print(io, "LoopTune.Verdict(", repr(verdict.kind), verdict.kind === :faster ? @sprintf(", %.2fx)", verdict.speedup) : ")")

function report(io::IO, title::String, verdict::Verdict)::Nothing
    println(io, title, verdict.stored ? " (stored)" : "")
    if verdict.kind === :faster
        assumed = map(each -> each == "reassoc" ? "reorders floating point" : "correct only if iterations are independent", verdict.classes)
        println(io, @sprintf("  faster: %.2fx (%.2f to %.2f), ", verdict.speedup, verdict.interval...), isempty(assumed) ? "bit-identical" : join(assumed, ", "))
        foreach(each -> println(io, "    line $(each.first): ", spell(each.second)), verdict.hints)
    else
        println(io, verdict.kind === :not_tunable ? "  not tunable: " : "  keep the default: ", verdict.reason)
    end
    foreach(each -> println(io, "  advice: ", each), verdict.advice)
    return nothing
end

"One specialisation of a tunable method, and the arguments that it is tuned on."
struct Subject
    definition::Definition
    parts::Parts
    loops::Vector{Loop}
    types::String
    arguments::Tuple
end

function subject_of(f::Any, arguments::Tuple)::Subject
    applicable(f, arguments...) || throw(MethodError(f, arguments))
    parameters(method::Method, from::Int) = string(Base.unwrap_unionall(method.sig).parameters[from:end])
    if !invokelatest(applicable, definition_of, f, arguments...) ||
       parameters(which(f, Base.typesof(arguments...)), 2) != parameters(which(definition_of, Base.typesof(f, arguments...)), 3)
        throw(ArgumentError("the method of $f for these arguments was not defined with @tunable"))
    end
    definition, key = invokelatest(definition_of, f, arguments...)::Tuple{Definition,Type}
    parts = parts_of(definition.mod, definition.written)
    loops = Loop[]
    rewrite_loops(loop -> (push!(loops, loop); nothing), parts.body)
    return Subject(definition, parts, sort!(loops; by=each -> each.number), describe(key), arguments)
end

function copy_with(subject::Subject, hints::Dict{Int,Tuple})::Function
    ending(loop::Loop) = haskey(hints, loop.number) ? Expr(:loopinfo, replacing(loop.written, hints[loop.number])...) : nothing
    return define_copy(subject.definition, subject.parts, rewrite_loops(ending, subject.parts.body))
end

function verdict_of(subject::Subject, winner::Winner; options...)::Verdict
    hints = Pair{Int,Tuple}[each.line => winner.hints[each.number] for each in subject.loops if haskey(winner.hints, each.number)]
    return Verdict(; kind=:faster, speedup=winner.speedup[1], interval=winner.speedup[2:3], hints, classes=winner.classes, options...)
end

"Whether a known winner that did not win again stays: it passed its check, and the race does not rule out its gain."
stands(at::Union{Int,Nothing}, speedups::Vector{NTuple{3,Float64}}, noisy::Bool, min_gain::Float64)::Bool =
    at !== nothing && (noisy || speedups[at][3] > 1 + min_gain)

"""
Compiles, checks and times the nominees in Julia itself. Returns the verdict, and any winner. The `known` one takes
part whatever is allowed now, and goes only if it fails its check, is beaten, or is measured to gain nothing.
"""
function decide(subject::Subject, found::Nominations, known::Union{Winner,Nothing}, expected::Tuple, min_gain::Float64, tolerance::Float64, known_tolerance::Float64, seconds::Float64)::Tuple{Verdict,Union{Winner,Nothing}}
    copies_of(make::Function) = Function[make() for _ in 1:COPIES]
    hinted(hints::Dict{Int,Tuple}) = copies_of(() -> copy_with(subject, hints))
    tolerance_of(nominee::Nominee) = known !== nothing && nominee.hints == known.hints ? known_tolerance : tolerance
    passes(f::Function, nominee::Nominee) =
        error_between(expected, outcome_of(f, subject.arguments)) <= ("reassoc" in nominee.classes ? tolerance_of(nominee) : 0.0)
    incumbents = known === nothing ? Nominee[] : [Nominee(known.hints, known.classes)]
    nominees = unique(each -> each.hints, [incumbents; found.nominees])
    entrants = [(nominee, hinted(nominee.hints)) for nominee in unique(each -> each.hints, [nominees; found.advice])]
    filter!(each -> passes(each[2][1], each[1]), entrants)
    versions = Vector{Function}[hinted(Dict{Int,Tuple}()), hinted(Dict{Int,Tuple}()), last.(entrants)...]
    # The checked call has shown that these arguments are in bounds.
    checked = invokelatest(has_bounds_checks, versions[1][1], subject.arguments)
    checked && push!(versions, copies_of(() -> define_copy(subject.definition, subject.parts, Expr(:block, Expr(:inbounds, true), subject.parts.body))))

    track = track_for(versions, subject.arguments, error_between(subject.arguments, expected[2]) > 0)
    control, speedups... = race(track, versions, seconds)
    bar = (1 + min_gain) * max(control[1], 1 / control[1])
    small = [at for at in eachindex(entrants) if speedups[at][2] > bar && speedups[at][1] < SMALL_GAIN]
    # Where calls are long, the race itself lasted longer than a watch.
    if !isempty(small) && track.once < 1e-3
        ratios, crowding = probed_race(track, versions[[1; small .+ 2]])
        speedups[small] = widened.(speedups[small], [findings_of(each, crowding) for each in ratios])
    end
    wins = [at for at in eachindex(entrants) if speedups[at][2] > bar && entrants[at][1] in nominees]
    # Of those that tie, the one that assumes least.
    best = maximum(at -> speedups[at][1], wins; init=1.0)
    sort!(filter!(at -> speedups[at][1] > best / (1 + min_gain), wins); by=at -> (length(entrants[at][1].classes), -speedups[at][1]))
    advice = [@sprintf("allow=(%s,): %.2fx", join(':' .* entrants[at][1].classes, ", "), speedups[at][1])
              for at in eachindex(entrants) if entrants[at][1] in found.advice && speedups[at][2] > bar * best]
    held_back = checked && speedups[end][2] > 1.1 * best ? @sprintf("bounds checks hold it back: with @inbounds it is %.2fx as fast", speedups[end][1]) : ""
    if isempty(wins)
        noisy = abs(log(control[1])) > max(min_gain, 0.02)
        if known !== nothing && stands(findfirst(each -> each[1] in incumbents, entrants), speedups, noisy, min_gain)
            return verdict_of(subject, known; advice, stored=true), known
        end
        reason = noisy ? "the machine was too noisy to tell" : @sprintf("no hint gains %.3g%%", 100 * min_gain)
        isempty(found.failure) || (reason = found.failure)
        return Verdict(; kind=isempty(found.failure) ? :keep_default : :not_tunable, reason=isempty(held_back) ? reason : held_back, advice), nothing
    end
    nominee = entrants[wins[1]][1]
    winner = Winner(subject.definition.name, subject.definition.code, subject.types, this_cpu(), this_julia(), nominee.hints, nominee.classes, speedups[wins[1]],
                    "reassoc" in nominee.classes ? tolerance_of(nominee) : 0.0)
    return verdict_of(subject, winner; advice=filter(!isempty, [advice; held_back])), winner
end

function search(subject::Subject, known::Union{Winner,Nothing}, options::NamedTuple, known_tolerance::Float64)::Tuple{Verdict,Union{Winner,Nothing}}
    # Arguments on which nothing can be tuned say nothing against a winner.
    refuse(reason::String) = (Verdict(; kind=:not_tunable, reason), known)
    isempty(subject.loops) && return refuse("it has no for or while loop of its own")
    body = rewrite_loops(loop -> Expr(:loopinfo, loop.written..., (MARK, loop.number)), subject.parts.body)
    # With keywords, the body is a function of its own.
    marked = define_copy(subject.definition, subject.parts, Expr(:block, Expr(:meta, :inline), body))
    expected = outcome_of(marked, subject.arguments)
    obstacle = invokelatest(obstacle_in, marked, deepcopy(subject.arguments), subject.loops)
    isempty(obstacle) || return refuse(obstacle)
    error_between(expected, outcome_of(marked, subject.arguments)) == 0 ||
        return refuse("two calls on the same arguments give different results, so no variant can be checked")
    found = nominate(marked, deepcopy(subject.arguments), expected[1], options)
    return decide(subject, found, known, expected, options.minGain, options.tolerance, known_tolerance, options.budgetSeconds / 2)
end

"""
    LoopTune.tune(f, args...; allow=(), budget=10, min_gain=0.03, tolerance=1e-3, retune=false, io=stdout)

Tunes the [`@tunable`](@ref) method of `f` on copies of `args`, prints a report and returns the
[`LoopTune.Verdict`](@ref). A winner goes into `LoopTune.toml`, and later calls with such arguments use it.

Results stay bit-identical unless `@simd` or `allow` says otherwise: `:reassoc` lets floating point be reordered, within
`tolerance`, and `:ivdep` is your promise that iterations are independent. `budget` is in seconds.
"""
function tune(f::Any, arguments::Any...; allow::Any=(), budget::Real=10, min_gain::Real=0.03, tolerance::Union{Real,Nothing}=nothing,
              retune::Bool=false, io::IO=stdout)::Verdict
    allowed = allow isa Symbol ? (allow,) : Tuple(allow)
    allowed ⊆ (:reassoc, :ivdep) || throw(ArgumentError("allow takes :reassoc and :ivdep, not $(repr(allow))"))
    inherits_tolerance = tolerance === nothing
    tolerance = Float64(something(tolerance, 1e-3))
    (0 < budget < Inf && 0 <= min_gain < 1 && 0 <= tolerance < 1) ||
        throw(ArgumentError("budget must be above 0, and min_gain and tolerance from 0 to below 1"))
    subject = subject_of(f, arguments)
    definition = subject.definition
    file = store_file(definition.mod)
    is_this(each::Winner) = applies(each, definition.name, definition.code) && each.types == subject.types
    known = filter(is_this, read_store(file))

    if !retune && isempty(allowed) && !isempty(known)
        verdict = verdict_of(subject, known[1]; stored=true)
    else
        options = (allow=(reassoc=:reassoc in allowed, ivdep=:ivdep in allowed), budgetSeconds=Float64(budget),
                   minGain=Float64(min_gain), tolerance=Float64(tolerance), retune=retune)
        # A stored winner is held to the tolerance that it was accepted with, unless the caller gives one.
        known_tolerance = inherits_tolerance && !isempty(known) ? max(tolerance, known[1].tolerance) : tolerance
        verdict, winner = search(subject, isempty(known) ? nothing : known[1], options, known_tolerance)
        winner === nothing && !isempty(known) && println(io, "the winner in $file is removed: on these arguments it fails its check, or gains nothing")
        # Those for an earlier text of the method go too.
        stored = read_store(file)
        kept = filter(each -> !is_this(each) && !(each.method == definition.name && each.types == subject.types && each.code != definition.code), stored)
        (winner !== nothing || length(kept) < length(stored)) && write_store(file, winner === nothing ? kept : [kept; winner])
    end
    (verdict.kind === :faster || !isempty(known)) && Core.eval(definition.mod, Expr(:toplevel, definition.source, method_with_hints(definition)))
    report(io, "$f($(join(typeof.(arguments), ", ")))", verdict)
    return verdict
end
