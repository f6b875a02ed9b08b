# Recording calls of a method's nests, for the daemon to replay.

const MOST_RECORDED_CALLS = 3
"A nest that touches more is recorded once."
const MOST_BYTES_TO_REPEAT = 4 << 20

"The method is run twice: to count each nest's calls, and then to record some from all over."
mutable struct Recorder
    const nests::Vector{Nest}
    const addresses::Vector{Ptr{Cvoid}}
    const arguments::Vector{Any}
    const counts::Vector{Int}
    "The counts of the first run; empty during it."
    const totals::Vector{Int}
    "For each nest, the frames and the memory."
    const calls::Vector{Vector{Tuple{String,Vector{NamedTuple}}}}
end

function record_call!(recorder::Recorder, at::Int, frame::Ptr{Cvoid})::Nothing
    total, taken, inputs = recorder.totals[at], recorder.calls[at], recorder.nests[at].inputs
    wanted = min(total, MOST_RECORDED_CALLS)
    (length(taken) < wanted && 2 * wanted * recorder.counts[at] >= (2 * length(taken) + 1) * total) || return nothing
    isempty(taken) || sum(span -> length(span.contents), taken[1][2]; init=0) <= MOST_BYTES_TO_REPEAT || return nothing
    snapshot = Snapshot()
    for node in inputs.nodes
        # A pointer does not say what it leads to.
        node.type <: Ptr && foreach(each -> add!(snapshot, each), recorder.arguments)
        isbitstype(node.type) || add!(snapshot, Intrinsics.pointerref(Ptr{stored_type(node.type)}(frame + inputs.offsets[node]), 1, 8))
    end
    push!(taken, (base64encode(unsafe_wrap(Array, Ptr{UInt8}(frame), inputs.bytes)), spans_of(snapshot)))
    return nothing
end

"Stands in for every nest."
function enter_nest(frame::Ptr{Cvoid}, number::Int, results::Ptr{Cvoid})::Nothing
    recorder = task_local_storage(:looptune_recorder)::Recorder
    at = findfirst(nest -> nest.number == number, recorder.nests)::Int
    recorder.counts[at] += 1
    isempty(recorder.totals) || record_call!(recorder, at, frame)
    return ccall(recorder.addresses[at], Cvoid, (Ptr{Cvoid}, Int, Ptr{Cvoid}), frame, 0, results)
end

"The numbers of the nests that ran, and their calls as looptune.v1.Recording.Call."
function record(cut::Outlined, addresses::Vector{Ptr{Cvoid}}, @nospecialize(types::Type), arguments::Vector{Any})::Tuple{Vector{Int},Vector{NamedTuple}}
    stand_in = @cfunction(enter_nest, Cvoid, (Ptr{Cvoid}, Int, Ptr{Cvoid}))
    foreach(nest -> let_escape!(nest.call, nest.objects), cut.nests)
    closure = closure_with(cut, fill(stand_in, length(addresses)), types, Any)
    recorder = Recorder(cut.nests, addresses, Any[], zeros(Int, length(addresses)), Int[], [[] for _ in addresses])
    task_local_storage(:looptune_recorder, recorder) do
        for _ in 1:2
            copy!(recorder.arguments, deepcopy(arguments))
            closure(recorder.arguments...)
            copy!(recorder.totals, recorder.counts)
            fill!(recorder.counts, 0)
        end
    end
    ran = findall(!isempty, recorder.calls)
    calls = NamedTuple[(; nest=index - 1, frame, weight=recorder.totals[at] / length(recorder.calls[at]), memory)
                       for (index, at) in enumerate(ran) for (frame, memory) in recorder.calls[at]]
    return Int[cut.nests[at].number for at in ran], calls
end
