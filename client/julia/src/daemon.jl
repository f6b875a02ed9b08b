# Asking the daemon, through the command line, which hints are worth timing in Julia.

const MARK = Symbol("looptune.mark")
"The daemon's number for the loop that carries `(MARK, 0)`."
const FIRST_MARK = 1 << 20

"The one argument of the method that the daemon gets, so that it need not know how Julia passes each type."
mutable struct Call{Arguments,Result}
    const arguments::Arguments
    result::Result
end

"One set of hints, by loop number, and what it assumes."
struct Nominee
    hints::Dict{Int,Tuple}
    classes::Vector{String}
end

struct Nominations
    nominees::Vector{Nominee}
    "Each needs a class that was not allowed."
    advice::Vector{Nominee}
    "Why the daemon could not run the method; empty if it could."
    failure::String
end

function looptune()::String
    named = get(ENV, "LOOPTUNE", "")
    isempty(named) || return named
    # The package lies in an installation's share/looptune, or in a checkout's client.
    above = dirname(dirname(dirname(@__DIR__)))
    places = (something(Sys.which("looptune"), ""), joinpath(dirname(above), "bin", "looptune"), joinpath(above, "build", "bin", "looptune"))
    at = findfirst(isfile, places)
    at === nothing && error("there is no looptune on the PATH; install it, or name it in the variable LOOPTUNE")
    return places[at]
end

"The report on the method, which may hold an error of the method's."
function send(request::NamedTuple)::Dict{String,Any}
    output, errors = IOBuffer(), IOBuffer()
    process = run(pipeline(ignorestatus(`$(looptune()) request /dev/stdin`); stdin=IOBuffer(to_json(request)), stdout=output, stderr=errors))
    answer = String(take!(output))
    isempty(answer) || return only(from_json(answer)["functions"])
    message = strip(String(take!(errors)))
    # Status 1 means that the daemon refused the method. Any other means that it was not reached.
    process.exitcode == 1 || error(message)
    return Dict{String,Any}("error" => Dict{String,Any}("code" => "BAD_REQUEST", "message" => chopprefix(message, "looptune: error: ")))
end

function kernel_of(marked::Function, arguments::Tuple, result::Any)::Tuple{String,Call}
    call = Call{typeof(arguments),isbits(result) ? typeof(result) : Any}(arguments, isbits(result) ? result : nothing)
    entry = @eval function (call)
        call.result = @inline $marked(call.arguments...)
        return nothing
    end
    ir = sprint(io -> invokelatest(code_llvm, io, entry, (typeof(call),); raw=true, dump_module=true, optimize=false, debuginfo=:none))
    return ir, call
end

function recording_of(ir::String, call::Call)::NamedTuple
    snapshot = Snapshot()
    add!(snapshot, call)
    # Constant globals are in the code as addresses.
    for found in eachmatch(r"^@\"jl_global#\d+\.jit\" = .*inttoptr \(i64 (\d+) to ptr\)"m, ir)
        add!(snapshot, unsafe_pointer_to_objref(Ptr{Cvoid}(parse(UInt, found[1]))))
    end
    frame = base64encode(reinterpret(UInt8, [UInt(pointer_from_objref(call))]))
    return (calls=[(frame=frame, weight=1, memory=spans_of(snapshot))],)
end

function node_of(node::Dict{String,Any})::Any
    haskey(node, "text") && return Symbol(node["text"])
    haskey(node, "integer") && return parse(Int, node["integer"])
    haskey(node, "flag") && return node["flag"]
    nodes = Tuple(map(node_of, node["tuple"]["nodes"]))
    return nodes == (Symbol("llvm.loop.parallel_accesses"),) ? IVDEP : nodes
end

function nominee_of(variant::Dict{String,Any}, classes::Dict{String,Any}, numbers::Dict{Float64,Int})::Nominee
    hints = Dict{Int,Tuple}(numbers[each["loop"]] => Tuple(map(node_of, each["hint"]["nodes"])) for each in variant["hints"])
    return Nominee(hints, [name for name in ("reassoc", "ivdep") if classes[name]])
end

"Scalar code that branches looks fast on one input that is repeated, and there is no other input to try."
function bets_on_branches(trial::Dict{String,Any}, loops::Vector{Any})::Bool
    return any(loops) do each
        loop = each["loop"]
        haskey(loop, "model") && loop["byDefault"]["width"] > 1 && trial["effects"][Int(loop["id"])+1]["width"] <= 1 &&
            (any(slice -> slice["conditional"], loop["model"]["slices"]) || any(step -> step["masked"], loop["model"]["recurrences"]))
    end::Bool
end

function explain_failure(error::Dict{String,Any})::String
    error["code"] == "MISSING_SYMBOL" || return "it cannot be run outside Julia: " * error["message"]
    callee = match(r"^j\d*_(.+)_\d+$", error["symbol"])
    callee === nothing && return "it needs Julia's runtime, for " * error["symbol"]
    return "it calls $(callee[1]), which Julia does not inline; mark it @inline, or tune it by itself"
end

function nominate(marked::Function, arguments::Tuple, result::Any, options::NamedTuple)::Nominations
    ir, call = kernel_of(marked, arguments, result)
    request = GC.@preserve call (kernel=(nests=[(var"module"=base64encode(ir),)],), workloads=[(recording=recording_of(ir, call),)], options...)
    report = send(request)
    # Another worker has its own memory elsewhere.
    haskey(report, "error") && report["error"]["code"] == "NO_VALID_INPUT" && (report = send(request))
    haskey(report, "error") && return Nominations([], [], explain_failure(report["error"]))
    loops = report["loops"]
    if all(each -> each["verdict"]["kind"] == "NOT_TUNABLE", loops)
        return Nominations([], [], loops[1]["verdict"]["reason"])
    end

    numbers = Dict{Float64,Int}(each["loop"]["id"] => Int(each["loop"]["mark"]) - FIRST_MARK for each in loops)
    # What only equals the default of the daemon's LLVM may well beat that of Julia's.
    trials = filter(report["trials"]) do trial
        trial["outcome"] in ("MEASURED", "DUPLICATE") && !trial["adviceOnly"] && trial["searchSpeedup"] >= 1 && !bets_on_branches(trial, loops)
    end
    sort!(trials; by=each -> -each["searchSpeedup"])
    nominees = [nominee_of(each["variant"], each["classes"], numbers) for each in first(unique(each -> each["codeHash"], trials), 5)]
    advice = [nominee_of(each["variant"], each["measurement"]["classes"], numbers) for loop in loops for each in loop["verdict"]["advice"]
              if isempty(each["variant"]["llvmOptions"]) && isempty(each["variant"]["restricted"])]
    return Nominations(nominees, advice, "")
end
