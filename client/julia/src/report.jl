# What `tune` returns and prints.

const NOISY = "the machine was too noisy to tell"

"""
What [`LoopTune.tune`](@ref) found. `kind` is `:faster`, `:keep_default` or `:not_tunable`, and the last two have a
`reason`. `speedup` and `interval` were measured in Julia. `changes` says what the winner does to each loop, and `classes`
what it assumes. If Julia compiles the winner itself, `hints` has its loopinfo by the line of its loop. Each piece of
`advice` is a measured gain that needs something of you.
"""
Base.@kwdef struct Verdict
    kind::Symbol
    reason::String = ""
    speedup::Float64 = 1.0
    interval::Tuple{Float64,Float64} = (1.0, 1.0)
    hints::Vector{Pair{Int,Tuple}} = Pair{Int,Tuple}[]
    changes::Vector{String} = String[]
    classes::Vector{String} = String[]
    advice::Vector{String} = String[]
    stored::Bool = false
end

Base.show(io::IO, verdict::Verdict)::Nothing =
    print(io, "LoopTune.Verdict(", repr(verdict.kind), verdict.kind === :faster ? @sprintf(", %.2fx)", verdict.speedup) : ")")

function report(title::String, verdict::Verdict)::String
    io = IOBuffer()
    println(io, title, verdict.stored ? " (stored)" : "")
    if verdict.kind === :faster
        assumed = map(each -> each == "reassoc" ? "reorders floating point" : "correct only if iterations are independent", verdict.classes)
        println(io, @sprintf("  faster: %.2fx (%.2f to %.2f), ", verdict.speedup, verdict.interval...), isempty(assumed) ? "bit-identical" : join(assumed, ", "))
        foreach(each -> println(io, "    ", each), verdict.changes)
    else
        println(io, verdict.kind === :not_tunable ? "  not tunable: " : "  keep the default: ", verdict.reason)
    end
    foreach(each -> println(io, "  advice: ", each), verdict.advice)
    return String(take!(io))
end

place_of(line::Int, variable::String)::String = isempty(variable) ? "line $line" : "line $line, for $variable"

"Of `for j in a, i in b`, only the innermost loop has a number. The others are named by how far out from it they are."
function place_of(loop::MarkedLoop, marked::Vector{MarkedLoop}, sources::Vector{Loop})::String
    inner, steps = loop, 0
    while inner.source == 0
        at = findfirst(each -> each.parent == inner.mark, marked)
        at === nothing && return place_of(loop.line, "")
        inner, steps = marked[at], steps + 1
    end
    source = sources[inner.source]
    steps == 0 && isempty(source.variables) && return place_of(source.line, "")
    return steps < length(source.variables) ? place_of(source.line, source.variables[end-steps]) : place_of(loop.line, "")
end

"Guards are left out, since the variant's condition says what they test."
function describe_clauses(text::String)::String
    words, options = String[], Any[]
    for clause in eachmatch(r"(\w+)\(([^)]*)\)", text)
        option = option_of(clause[1], clause[2])
        option !== nothing ? push!(options, option) : startswith(clause[1], "guard") || push!(words, clause.match)
    end
    isempty(options) || push!(words, spell_options(options))
    return isempty(text) ? "compiled by looptune's LLVM" : !isempty(words) ? join(words, " ") : contains(text, "guard(checks)") ? "no bounds checks" : "a guarded copy"
end

function changes_of(variant::Variant, marked::Vector{MarkedLoop}, sources::Vector{Loop})::Vector{String}
    changes = String[]
    for loop in sources
        haskey(variant.hints, loop.number) || continue
        options = options_of(variant.hints[loop.number])
        push!(changes, place_of(loop.line, isempty(loop.variables) ? "" : loop.variables[end]) * ": " *
                       (options === nothing ? spell(variant.hints[loop.number]) : spell_options(options)))
    end
    for loop in marked
        haskey(variant.clauses, loop.mark) && push!(changes, place_of(loop, marked, sources) * ": " * describe_clauses(variant.clauses[loop.mark]))
    end
    isempty(variant.condition) || push!(changes, "when " * variant.condition)
    return changes
end
