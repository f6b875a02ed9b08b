# Asking the daemon, through the command line, which variants are worth timing in Julia.

"The daemon's number for the loop whose mark is 0."
const FIRST_MARK = 1 << 20
const MOST_HINTED_NOMINEES = 3

"As in looptune.v1.TuneRequest."
const Options = @NamedTuple{allow::@NamedTuple{reassoc::Bool, ivdep::Bool}, budgetSeconds::Float64, minGain::Float64, tolerance::Float64, retune::Bool}

struct Nominations
    nominees::Vector{Variant}
    "Each needs a class that was not allowed."
    advice::Vector{Variant}
    "Why looptune compiles nothing for the method, or found nothing; empty if there is no more to say."
    reason::String
    is_tunable::Bool
end

untunable(reason::String)::Nominations = Nominations(Variant[], Variant[], reason, false)

"The report on the method, which may hold an error of the method's."
function send(@nospecialize(request::NamedTuple))::Dict{String,Any}
    output, errors = IOBuffer(), IOBuffer()
    process = run(pipeline(ignorestatus(`$(looptune()) request /dev/stdin`); stdin=IOBuffer(to_json(request)), stdout=output, stderr=errors))
    answer = String(take!(output))
    isempty(answer) || return only(from_json(answer)["functions"])
    message = strip(String(take!(errors)))
    # Status 1 means that the daemon refused the method. Any other means that it was not reached.
    process.exitcode == 1 || error(message)
    return Dict{String,Any}("error" => Dict{String,Any}("code" => "BAD_REQUEST", "message" => chopprefix(message, "looptune: error: ")))
end

"The nest's IR, with the names of its inputs for the report."
function module_of(nest::Nest, text::String, lines::Compiler.DebugInfoStream)::String
    # Above the numbers of Julia's own metadata.
    ids = 1_000_000 .+ eachindex(nest.inputs.nodes)
    pairs = map(ids, nest.inputs.nodes) do id::Int, node::Node
        unnamed = node.type <: Number ? "a number" : "a new array"
        # The bar keeps apart what LLVM adds to a name that it has seen.
        name = (isempty(node.name) || '#' in node.name ? "$unnamed in line $(line_at(lines, node.place))" : node.name) * "|"
        return "!$id = !{i64 $(nest.inputs.offsets[node]), !\"$(join("\\" * string(byte; base=16, pad=2) for byte in codeunits(name)))\"}\n"
    end
    return "$text\n!looptune.inputs = !{$(join(("!$id" for id in ids), ", "))}\n$(join(pairs))"
end

function node_of(node::Dict{String,Any})::Any
    haskey(node, "text") && return Symbol(node["text"])
    haskey(node, "integer") && return parse(Int, node["integer"])
    haskey(node, "flag") && return node["flag"]
    nodes = nodes_in(node["tuple"])
    return nodes == Any[Symbol("llvm.loop.parallel_accesses")] ? IVDEP : nodes
end

nodes_in(hint::Dict{String,Any})::Vector{Any} = Any[node_of(each) for each in hint["nodes"]::Vector{Any}]

classes_of(classes::Dict{String,Any})::Vector{String} = String[name for name in ("reassoc", "ivdep") if classes[name]]

"Scalar code that branches looks fast on one input that is repeated, and there is no other input to try."
function bets_on_branches(trial::Dict{String,Any}, loops::Vector{Any})::Bool
    return any(loops) do each
        loop = each["loop"]
        haskey(loop, "model") && loop["byDefault"]["width"] > 1 && trial["effects"][Int(loop["id"])+1]["width"] <= 1 &&
            (any(slice -> slice["conditional"], loop["model"]["slices"]) || any(step -> step["masked"], loop["model"]["recurrences"]))
    end::Bool
end

"The trial as `@loopinfo` on the method's own loops, which needs no call and no looptune; `nothing` if it is more than that."
function hinted_variant(trial::Dict{String,Any}, loops::Dict{Int,MarkedLoop})::Union{Variant,Nothing}
    hints = Dict{Int,Tuple}()
    for each in trial["variant"]["hints"]
        source, options = loops[Int(each["loop"])].source, options_of(nodes_in(each["hint"]))
        (source == 0 || options === nothing) && return nothing
        hints[source] = hint_of((), options)
    end
    return Variant(; hints, classes=classes_of(trial["classes"]))
end

function hinted_nominees(report::Dict{String,Any}, loops::Dict{Int,MarkedLoop})::Vector{Variant}
    trials = filter(trial -> trial["outcome"] in ("MEASURED", "DUPLICATE") && !trial["adviceOnly"], report["trials"]::Vector{Any})
    speedups = Float64[trial["searchSpeedup"] for trial in trials]
    # What only equals the default of the daemon's LLVM may well beat that of Julia's. A call can halve a short loop's gain.
    least = max(1.0, maximum(speedups; init=0.0) / 2)
    nominees, codes = Variant[], String[]
    for at in sortperm(-speedups)
        trial = trials[at]
        (speedups[at] >= least && !(trial["codeHash"] in codes) && !bets_on_branches(trial, report["loops"])) || continue
        variant = hinted_variant(trial, loops)
        variant === nothing || (push!(nominees, variant); push!(codes, trial["codeHash"]))
    end
    return first(nominees, MOST_HINTED_NOMINEES)
end

"Whether the source lets a compiler choose the order of floating point, so that another compiler may choose another."
function is_relaxed(cut::Outlined, report::Dict{String,Any})::Bool
    is_fast(node::Node)::Bool = callee_of(node) isa Core.IntrinsicFunction && endswith(string(nameof(callee_of(node))), "_fast")
    permits(loop::Dict{String,Any})::Bool = haskey(loop, "model") && !isempty(loop["model"]["reorders"]) && !isempty(loop["model"]["reassocPermittedBy"])
    return any(loop -> loop.is_relaxed, cut.loops) || any(text -> occursin(" fast ", text), cut.texts) || any(block -> any(is_fast, block.nodes), cut.program.blocks) ||
           any(each -> permits(each["loop"])::Bool, report["loops"]::Vector{Any})
end

"The nests with no hint, as looptune's LLVM compiles them."
unhinted(cut::Outlined)::Variant = Variant(; clauses=Dict{Int,String}(nest.number * MARKS_PER_NEST + 1 => "" for nest in cut.nests), compiled=cut.digest)

"The nests with these hints, by the daemon's number for the loop. Compiles them, and gives `nothing` if that is declined."
function compiled_variant(cut::Outlined, hints::Vector{Pair{MarkedLoop,Vector{Any}}}, classes::Vector{String}, condition::String)::Union{Variant,Nothing}
    clauses = Dict{Int,String}(loop.mark => spell(hint) for (loop, hint) in hints)
    for (mark, nothing_asked) in unhinted(cut).clauses
        mark ÷ MARKS_PER_NEST in nest_numbers(clauses) || (clauses[mark] = nothing_asked)
    end
    variant = Variant(; clauses, compiled=cut.digest, condition, classes)
    try
        return isfile(library_file(variant)) ? variant : compile_library(cut, variant)
    catch problem
        problem isa Declined || rethrow()
        return nothing
    end
end

"Has the daemon search on the recorded `calls` of the nests. Only if `may_compile` does looptune compile any, and only if `may_hint` does Julia."
function nominate(cut::Outlined, calls::Vector{NamedTuple}, may_compile::Bool, may_hint::Bool, options::Options)::Nominations
    nests = NamedTuple[(var"module"=base64encode(module_of(nest, text, cut.program.lines)),) for (nest, text) in zip(cut.nests, cut.texts)]
    request = (kernel=(; nests), workloads=[(recording=(; calls),)], options...)
    report = send(request)
    # Another worker has its own memory elsewhere.
    haskey(report, "error") && report["error"]["code"] == "NO_VALID_INPUT" && (report = send(request))
    haskey(report, "error") && return untunable("it cannot be run outside Julia: " * report["error"]["message"])
    reports = report["loops"]::Vector{Any}
    isempty(reports) && return untunable("LLVM leaves no loop of it")
    all(each -> each["verdict"]["kind"] == "NOT_TUNABLE", reports) && return untunable(reports[1]["verdict"]["reason"])

    loops = Dict{Int,MarkedLoop}()
    for each in reports
        at = findfirst(loop -> loop.mark == each["loop"]["mark"] - FIRST_MARK, cut.loops)
        at === nothing && return untunable("looptune cannot tell its loops apart")
        loops[Int(each["loop"]["id"])] = cut.loops[at]
    end
    relaxed = is_relaxed(cut, report) ? ["reassoc"] : String[]
    nominees, advice = Any[], Any[]
    may_hint && append!(nominees, hinted_nominees(report, loops))
    if may_compile
        won = filter(each -> haskey(each, "forLock") && each["forLock"]["kind"] == "FASTER", reports)
        verdicts = Any[each["forLock"] for each in won]
        hints = Pair{MarkedLoop,Vector{Any}}[loops[Int(each["loop"]["id"])] => nodes_in(each["forLock"]["annotation"]["hint"]) for each in won]
        tests = unique(String[replace(replace(each["guard"]["condition"]::String, r"\|\d*" => ""), r"max\(0, ([^`]*)\)`" => s"\1`") for each in verdicts if haskey(each, "guard")])
        isempty(won) || push!(nominees, compiled_variant(cut, hints, union(relaxed, classes_of(verdicts[1]["measurement"]["classes"])), join(filter(!isempty, tests), "; ")))
        push!(nominees, compiled_variant(cut, Pair{MarkedLoop,Vector{Any}}[], relaxed, ""))
        for loop in reports, each in loop["verdict"]["advice"]
            (isempty(each["variant"]["llvmOptions"]) && isempty(each["variant"]["restricted"])) || continue
            hints = Pair{MarkedLoop,Vector{Any}}[loops[Int(hint["loop"])] => nodes_in(hint["hint"]) for hint in each["variant"]["hints"]]
            push!(advice, compiled_variant(cut, hints, union(relaxed, classes_of(each["measurement"]["classes"])), ""))
        end
    end
    return Nominations(filter(!isnothing, nominees), filter(!isnothing, advice), report["noisy"] ? NOISY : "", true)
end
