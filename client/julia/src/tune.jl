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
struct TuningContext
    definition::Definition
    parts::Parts
    loops::Vector{Loop}
    types::String
    arguments::Tuple
end

function context_of(f::Any, arguments::Tuple)::TuningContext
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
    return TuningContext(definition, parts, sort!(loops; by=each -> each.number), describe(key), arguments)
end

function copy_with(context::TuningContext, hints::Dict{Int,Tuple})::Function
    ending(loop::Loop) = haskey(hints, loop.number) ? Expr(:loopinfo, replacing(loop.written, hints[loop.number])...) : nothing
    return define_copy(context.definition, context.parts, rewrite_loops(ending, context.parts.body))
end

function verdict_of(context::TuningContext, winner::Winner; options...)::Verdict
    hints = Pair{Int,Tuple}[each.line => winner.hints[each.number] for each in context.loops if haskey(winner.hints, each.number)]
    return Verdict(; kind=:faster, speedup=winner.speedup[1], interval=winner.speedup[2:3], hints, classes=winner.classes, options...)
end

"""
Compiles, checks and times the nominees in Julia itself. Returns the verdict, and any winner. The `known` one takes
part whatever is allowed now, and goes only if it fails its check, is beaten, or is measured to gain nothing.
"""
function decide(judge::Judge, context::TuningContext, found::Nominations, known::Union{Winner,Nothing}, expected::Tuple, options::NamedTuple, known_tolerance::Float64)::Tuple{Verdict,Union{Winner,Nothing}}
    min_gain = options.minGain
    copies_of(make::Function) = Function[make() for _ in 1:COPIES]
    hinted(hints::Dict{Int,Tuple}) = copies_of(() -> copy_with(context, hints))
    is_known(nominee::Nominee) = known !== nothing && nominee.hints == known.hints
    tolerance_of(nominee::Nominee) = "reassoc" in nominee.classes ? (is_known(nominee) ? known_tolerance : options.tolerance) : 0.0
    nominees = [known === nothing ? Nominee[] : [Nominee(known.hints, known.classes)]; found.nominees]
    compiled = [(nominee, hinted(nominee.hints)) for nominee in unique(each -> each.hints, [nominees; found.advice])]
    filter!(each -> are_within(judge, tolerance_of(each[1]), expected, outcome_of(each[2][1], context.arguments)), compiled)
    variants = Nominee[each[1] for each in compiled]
    versions = Vector{Function}[hinted(Dict{Int,Tuple}()), hinted(Dict{Int,Tuple}()), last.(compiled)...]
    # The checked call has shown that these arguments are in bounds, so a copy without checks is safe to time.
    checked = invokelatest(has_bounds_checks, versions[1][1], context.arguments)
    checked && push!(versions, copies_of(() -> define_copy(context.definition, context.parts, Expr(:block, Expr(:inbounds, true), context.parts.body))))
    checked && push!(variants, Nominee(Dict{Int,Tuple}(), String[]))

    facts = NamedTuple[(eligible=each in nominees, ivdep="ivdep" in each.classes, reassoc="reassoc" in each.classes, hints=length(each.hints),
                        claimed=is_known(each) ? known.speedup[1] : 1.0) for each in variants]
    timer = timer_for(versions, context.arguments, !are_identical(context.arguments, expected[2]))
    judged = judged_race(judge, timer, versions, facts, min_gain, options.budgetSeconds / 2)
    speedup(at::Int) = NTuple{3,Float64}(judged[at]["speedup"])
    selected = sort!(findall(each -> each["selected"], judged); by=speedup, rev=true)
    beats_best(at::Int, gain::Float64) = judged[at]["wins"] && speedup(at)[2] > (1 + gain) * (isempty(selected) ? 1.0 : speedup(selected[1])[1])
    advice = [@sprintf("allow=(%s,): %.2fx", join(':' .* variants[at].classes, ", "), speedup(at)[1])
              for at in eachindex(variants) if variants[at] in found.advice && beats_best(at, min_gain)]
    held_back = checked && beats_best(length(variants), 0.1) ? @sprintf("bounds checks hold it back: with @inbounds it is %.2fx as fast", speedup(length(variants))[1]) : ""
    if isempty(selected)
        if any(at -> is_known(variants[at]) && judged[at]["stays"], eachindex(compiled))
            return verdict_of(context, known::Winner; advice, stored=true), known
        end
        reason = any(each -> each["noisy"], judged) ? "the machine was too noisy to tell" : @sprintf("no hint gains %.3g%%", 100 * min_gain)
        isempty(found.failure) || (reason = found.failure)
        return Verdict(; kind=isempty(found.failure) ? :keep_default : :not_tunable, reason=isempty(held_back) ? reason : held_back, advice), nothing
    end
    nominee = variants[selected[1]]
    winner = Winner(context.definition.name, context.definition.code, context.types, this_cpu(), this_julia(), nominee.hints, nominee.classes,
                    speedup(selected[1]), tolerance_of(nominee))
    return verdict_of(context, winner; advice=filter(!isempty, [advice; held_back])), winner
end

function search(context::TuningContext, known::Union{Winner,Nothing}, options::NamedTuple, known_tolerance::Float64)::Tuple{Verdict,Union{Winner,Nothing}}
    # Arguments on which nothing can be tuned say nothing against a winner.
    refuse(reason::String) = (Verdict(; kind=:not_tunable, reason), known)
    isempty(context.loops) && return refuse("it has no for or while loop of its own")
    body = rewrite_loops(loop -> Expr(:loopinfo, loop.written..., (MARK, loop.number)), context.parts.body)
    # With keywords, the body is a function of its own.
    marked = define_copy(context.definition, context.parts, Expr(:block, Expr(:meta, :inline), body))
    expected = outcome_of(marked, context.arguments)
    obstacle = invokelatest(obstacle_in, marked, deepcopy(context.arguments), context.loops)
    isempty(obstacle) || return refuse(obstacle)
    are_identical(expected, outcome_of(marked, context.arguments)) ||
        return refuse("two calls on the same arguments give different results, so no variant can be checked")
    found = nominate(marked, deepcopy(context.arguments), expected[1], options)
    return with_judge(judge -> decide(judge, context, found, known, expected, options, known_tolerance))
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
    context = context_of(f, arguments)
    definition = context.definition
    file = store_file(definition.mod)
    is_this(each::Winner) = applies(each, definition.name, definition.code) && each.types == context.types
    known = filter(is_this, read_store(file))

    if !retune && isempty(allowed) && !isempty(known)
        verdict = verdict_of(context, known[1]; stored=true)
    else
        options = (allow=(reassoc=:reassoc in allowed, ivdep=:ivdep in allowed), budgetSeconds=Float64(budget),
                   minGain=Float64(min_gain), tolerance=Float64(tolerance), retune=retune)
        # A stored winner is held to the tolerance that it was accepted with, unless the caller gives one.
        known_tolerance = inherits_tolerance && !isempty(known) ? max(tolerance, known[1].tolerance) : tolerance
        verdict, winner = search(context, isempty(known) ? nothing : known[1], options, known_tolerance)
        winner === nothing && !isempty(known) && println(io, "the winner in $file is removed: on these arguments it fails its check, or gains nothing")
        # Those for an earlier text of the method go too.
        stored = read_store(file)
        kept = filter(each -> !is_this(each) && !(each.method == definition.name && each.types == context.types && each.code != definition.code), stored)
        (winner !== nothing || length(kept) < length(stored)) && write_store(file, winner === nothing ? kept : [kept; winner])
    end
    (verdict.kind === :faster || !isempty(known)) && Core.eval(definition.mod, Expr(:toplevel, definition.source, method_with_hints(definition)))
    report(io, "$f($(join(typeof.(arguments), ", ")))", verdict)
    return verdict
end
