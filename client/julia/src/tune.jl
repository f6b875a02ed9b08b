# `LoopTune.tune`: the daemon nominates variants, and a race in Julia decides.

"A function that is as the method would be with this winner."
function copy_with(context::TuningContext, variant::Variant)::Function
    (; definition, parts) = context
    is_compiled(variant) && return define_copy(definition, parts, with_winners(definition, parts, [context.types => variant]))
    ending(loop::Loop) = haskey(variant.hints, loop.number) ? Expr(:loopinfo, replacing(loop.written, variant.hints[loop.number])...) : nothing
    return define_copy(definition, parts, rewrite_loops(ending, parts.body))
end

"The loops of the variant's nests, or `nothing` if it was made for other code."
function marked_loops(context::TuningContext, variant::Variant)::Union{Vector{MarkedLoop},Nothing}
    is_compiled(variant) || return MarkedLoop[]
    cut = outlined(context, nest_numbers(variant.clauses))
    cut isa String && return nothing
    try
        load_library(cut, variant)
    catch problem
        problem isa Declined ? (return nothing) : rethrow()
    end
    return cut.loops
end

function verdict_of(context::TuningContext, winner::Winner, advice::Vector{String}, stored::Bool)::Verdict
    variant = winner.variant
    hints = Pair{Int,Tuple}[each.line => variant.hints[each.number] for each in context.loops if haskey(variant.hints, each.number)]
    changes = changes_of(variant, marked_loops(context, variant)::Vector{MarkedLoop}, context.loops)
    return Verdict(; kind=:faster, speedup=winner.speedup[1], interval=winner.speedup[2:3], hints, changes, variant.classes, advice, stored)
end

has_bounds_checks(@nospecialize(f::Function), @nospecialize(arguments::Tuple))::Bool =
    occursin(r"bounds_?error", sprint(io -> code_llvm(io, f, Base.typesof(arguments...); debuginfo=:none)))

"Julia's LLVM prints a remark on a hint that it cannot follow, and would do so in each later process."
function compiles_quietly(@nospecialize(f::Function), @nospecialize(arguments::Tuple))::Bool
    return mktemp() do _, file
        redirect_stderr(() -> invokelatest(precompile, f, Tuple(Base.typesof(arguments...).parameters)), file)
        return filesize(file) == 0
    end
end

"""
Compiles, checks and times the nominees in Julia itself. Returns the verdict, and any winner. The `known` one takes
part whatever is allowed now, and goes only if it fails its check, is beaten, or is measured to gain nothing.
"""
function decide(judge::Judge, context::TuningContext, plain::Function, found::Nominations, known::Union{Winner,Nothing}, expected::Tuple, options::Options, known_tolerance::Float64)::Tuple{Verdict,Union{Winner,Nothing}}
    @nospecialize plain expected
    min_gain = options.minGain
    # Where a nest lies is up to its library.
    copies_of(variant::Variant) = Function[copy_with(context, variant) for _ in 1:(is_compiled(variant) ? 1 : COPIES)]
    is_known(variant::Variant) = known !== nothing && identity_of(variant) == identity_of(known.variant)
    tolerance_of(variant::Variant) = "reassoc" in variant.classes ? (is_known(variant) ? known_tolerance : options.tolerance) : 0.0
    nominees = vcat(known === nothing ? Variant[] : Variant[known.variant], found.nominees)
    variants, versions = Variant[], Vector{Function}[Function[plain; [copy_with(context, Variant()) for _ in 2:COPIES]], copies_of(Variant())]
    for variant in unique(identity_of, vcat(nominees, found.advice))
        copies = copies_of(variant)
        isempty(variant.hints) || compiles_quietly(copies[1], context.arguments) || continue
        are_within(judge, tolerance_of(variant), expected, outcome_of(copies[1], context.arguments)) || continue
        push!(variants, variant)
        push!(versions, copies)
    end
    passed = length(variants)
    # The checked call has shown that these arguments are in bounds, so a copy without checks is safe to time.
    checked = !any(variant -> any(contains("guard(checks)"), values(variant.clauses)), variants) && invokelatest(has_bounds_checks, plain, context.arguments)
    checked && push!(versions, Function[define_copy(context.definition, context.parts, Expr(:block, Expr(:inbounds, true), context.parts.body))])
    checked && push!(variants, Variant())

    # In a tie, what Julia compiles itself is the simpler.
    facts = NamedTuple[(eligible=each in nominees, ivdep="ivdep" in each.classes, reassoc="reassoc" in each.classes,
                        hints=is_compiled(each) ? length(context.loops) + count(!isempty, values(each.clauses)) + 1 : length(each.hints),
                        claimed=is_known(each) ? known.speedup[1] : 1.0) for each in variants]
    timer = timer_for(versions, context.arguments, !are_identical(context.arguments, expected[2]))
    judged = judged_race(judge, timer, versions, facts, min_gain, options.budgetSeconds / 2)
    speedup(at::Int) = NTuple{3,Float64}(judged[at]["speedup"])
    selected = Int[at for at in eachindex(judged) if judged[at]["selected"]]
    selected = selected[sortperm(Float64[-speedup(at)[1] for at in selected])]
    beats_best(at::Int, gain::Float64) = judged[at]["wins"] && speedup(at)[2] > (1 + gain) * (isempty(selected) ? 1.0 : speedup(selected[1])[1])
    is_outdone(at::Int) = any(other -> variants[other] in found.advice && variants[other].classes ⊊ variants[at].classes && speedup(other)[1] * (1 + min_gain) > speedup(at)[1], 1:passed)
    advice = String[@sprintf("allow=%s: %.2fx", spell_node(Any[Symbol(each) for each in variants[at].classes]), speedup(at)[1])
                    for at in eachindex(variants) if variants[at] in found.advice && beats_best(at, min_gain) && !is_outdone(at)]
    held_back = checked && beats_best(length(variants), 0.1) ? @sprintf("bounds checks hold it back: with @inbounds it is %.2fx as fast", speedup(length(variants))[1]) : ""
    if isempty(selected)
        any(at -> is_known(variants[at]) && judged[at]["stays"], 1:passed) && return verdict_of(context, known::Winner, advice, true), known
        reason = !isempty(held_back) ? held_back : !isempty(found.reason) ? found.reason :
                 any(each -> each["noisy"], judged) ? NOISY : @sprintf("no hint gains %.3g%%", 100 * min_gain)
        return Verdict(; kind=:keep_default, reason, advice), nothing
    end
    variant = variants[selected[1]]
    winner = Winner(context.definition.name, context.definition.code, context.types, this_cpu(), this_julia(), variant, speedup(selected[1]), tolerance_of(variant))
    return verdict_of(context, winner, isempty(held_back) ? advice : push!(advice, held_back), false), winner
end

function search(context::TuningContext, known::Union{Winner,Nothing}, options::Options, known_tolerance::Float64)::Tuple{Verdict,Union{Winner,Nothing}}
    # Arguments on which nothing can be tuned say nothing against a winner.
    refuse(reason::String) = (Verdict(; kind=:not_tunable, reason), known)
    plain = copy_with(context, Variant())
    expected = outcome_of(plain, context.arguments)
    are_identical(expected, outcome_of(plain, context.arguments)) ||
        return refuse("two calls on the same arguments give different results, so no variant can be checked")
    found = nominations_for(context, plain, options)
    found.is_tunable || return refuse(found.reason)
    return with_judge(judge -> decide(judge, context, plain, found, known, expected, options, known_tolerance))
end

function tune_method(context::TuningContext, options::Options, inherits_tolerance::Bool, @nospecialize(io::IO))::Verdict
    definition = context.definition
    file = store_file(definition.mod)
    is_this(each::Winner) = applies(each, definition.name, definition.code) && each.types == context.types
    earlier = filter(is_this, read_store(file))
    known = isempty(earlier) || marked_loops(context, earlier[1].variant) === nothing ? nothing : earlier[1]

    if !options.retune && !any(options.allow) && known !== nothing
        verdict = verdict_of(context, known, String[], true)
    else
        # A stored winner is held to the tolerance that it was accepted with, unless the caller gives one.
        known_tolerance = inherits_tolerance && known !== nothing ? max(options.tolerance, known.tolerance) : options.tolerance
        verdict, winner = search(context, known, options, known_tolerance)
        winner === nothing && known !== nothing && println(io, "the winner in $file is removed: on these arguments it fails its check, or gains nothing")
        # Those for an earlier text of the method go too. One for other code, as with another function passed, goes only for a new one.
        is_outdated(each::Winner) = is_this(each) ? winner !== nothing || known !== nothing :
                                    each.method == definition.name && each.types == context.types && each.code != definition.code
        stored = read_store(file)
        kept = filter(!is_outdated, stored)
        (winner !== nothing || length(kept) < length(stored)) && write_store(file, winner === nothing ? kept : push!(kept, winner))
    end
    if verdict.kind === :faster || known !== nothing
        Core.eval(definition.mod, Expr(:toplevel, definition.source, last(definitions_of(definition, context.parts)), finder_of(definition, context.parts)))
    end
    return verdict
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
    @nospecialize
    allowed = allow isa Symbol ? (allow,) : Tuple(allow)
    allowed ⊆ (:reassoc, :ivdep) || throw(ArgumentError("allow takes :reassoc and :ivdep, not $(repr(allow))"))
    inherits_tolerance = tolerance === nothing
    tolerance = Float64(something(tolerance, 1e-3))
    (0 < budget < Inf && 0 <= min_gain < 1 && 0 <= tolerance < 1) ||
        throw(ArgumentError("budget must be above 0, and min_gain and tolerance from 0 to below 1"))
    options = Options(((reassoc=:reassoc in allowed, ivdep=:ivdep in allowed), budget, min_gain, tolerance, retune))
    verdict = tune_method(context_of(f, arguments), options, inherits_tolerance, io)
    print(io, report("$f($(join(String[string(Core.Typeof(each)) for each in as_vector(arguments)], ", ")))", verdict))
    return verdict
end
