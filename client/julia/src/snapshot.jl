# A nest's inputs, as the bytes at their own addresses that compiled code reads.

const MOST_BYTES = 256 << 20

struct Snapshot
    spans::Dict{UInt,Int}
    seen::Base.IdSet{Any}
end

Snapshot() = Snapshot(Dict{UInt,Int}(), Base.IdSet{Any}())

function add_span!(snapshot::Snapshot, start::Ptr, bytes::Integer)::Nothing
    bytes > 0 && (snapshot.spans[UInt(start)] = max(bytes, get(snapshot.spans, UInt(start), 0)))
    return nothing
end

"Adds an object and all that it refers to. An immutable one lies within its owner."
function add!(snapshot::Snapshot, @nospecialize(object::Any))::Nothing
    (isbits(object) || object isa Union{Type,Module,Symbol,Task,Core.MethodTable} || object in snapshot.seen) && return nothing
    push!(snapshot.seen, object)
    if object isa String
        add_span!(snapshot, pointer(object) - sizeof(Int), sizeof(Int) + ncodeunits(object) + 1)
    elseif object isa Memory
        add_span!(snapshot, pointer_from_objref(object), 2 * sizeof(Int))
        # The elements of a union have a byte each after them, which says their type.
        add_span!(snapshot, pointer(object), length(object) * (Base.elsize(object) + Base.isbitsunion(eltype(object))))
        if !isbitstype(eltype(object))
            foreach(at -> isassigned(object, at) && add!(snapshot, object[at]), eachindex(object))
        end
    else
        ismutable(object) && add_span!(snapshot, pointer_from_objref(object), Core.sizeof(typeof(object)))
        foreach(at -> isdefined(object, at) && add!(snapshot, getfield(object, at)), 1:nfields(object))
    end
    return nothing
end

"As looptune.v1.Recording.Span."
function spans_of(snapshot::Snapshot)::Vector{NamedTuple}
    total = sum(values(snapshot.spans); init=0)
    total <= MOST_BYTES || throw(ArgumentError("the arguments take $(total >> 20) MiB, and the limit is $(MOST_BYTES >> 20); tune on a part"))
    return GC.@preserve snapshot [
        (address=string(start), size=string(bytes), contents=base64encode(unsafe_wrap(Array, Ptr{UInt8}(start), bytes)))
        for (start, bytes) in sort!(collect(snapshot.spans))
    ]
end
