# Passing values between a method and its nests, in memory that the collector does not know.

"As recording::mostFrameBytes."
const MOST_FRAME_BYTES = 4096

"Holds a union or references as a field does. Julia 1.12 crashes on a `pointerref` of nothing but references, hence the filler."
struct Cell{T,Filler}
    value::T
    filler::Filler
end

stored_type(@nospecialize(type::Any))::DataType = isbitstype(type) ? type : Cell{type,Bool}

"Whether a value of the type can be copied into a frame, with no box made for it."
function fits_frame(@nospecialize(type::Any))::Bool
    (isbitstype(type) || Base.isbitsunion(type)) && return true
    isconcretetype(type) || return false
    ismutabletype(type) && return true
    return Base.allocatedinline(type) && all(at -> is_always_set(type, at) && (!Base.allocatedinline(fieldtype(type, at)) || fits_frame(fieldtype(type, at))), 1:fieldcount(type))
end

"Where values lie in a frame."
mutable struct Layout
    const offsets::IdDict{Node,Int}
    const nodes::Vector{Node}
    bytes::Int
end

Layout(first::Int) = Layout(IdDict{Node,Int}(), Node[], first)

function offset_of!(layout::Layout, node::Node)::Int
    haskey(layout.offsets, node) && return layout.offsets[node]
    push!(layout.nodes, node)
    layout.offsets[node] = layout.bytes
    layout.bytes += 8 * cld(sizeof(stored_type(node.type)), 8)
    return layout.offsets[node]
end

function address_of!(nodes::Vector{Node}, base::Node, offset::Int, @nospecialize(type::DataType))::Node
    address = add!(nodes, :call, Any[QuoteNode(Intrinsics.add_ptr), base, UInt(offset)], Ptr{Cvoid}, base.place)
    return add!(nodes, :call, Any[QuoteNode(Intrinsics.bitcast), Ptr{type}, address], Ptr{type}, base.place)
end

function load!(nodes::Vector{Node}, base::Node, offset::Int, @nospecialize(type::Any))::Node
    stored = stored_type(type)
    value = add!(nodes, :call, Any[QuoteNode(Intrinsics.pointerref), address_of!(nodes, base, offset, stored), 1, 8], stored, base.place)
    return stored === type ? value : add!(nodes, :call, Any[QuoteNode(getfield), value, 1], type, base.place)
end

"Stores field by field, since Julia 1.12 drops a `pointerset` of a struct that has references. Adds those to `objects`."
function store!(nodes::Vector{Node}, base::Node, offset::Int, @nospecialize(value::Any), objects::Vector{Node})::Nothing
    type = type_of(value)
    if Base.isbitsunion(type)
        value = add!(nodes, :new, Any[Cell{type,Nothing}, value, nothing], Cell{type,Nothing}, base.place)
    elseif !Base.allocatedinline(type)
        push!(objects, value)
        value = address_of_object!(nodes, value, base.place)
    elseif !isbitstype(type)
        for at in 1:fieldcount(type)
            store!(nodes, base, offset + Int(fieldoffset(type, at)), add!(nodes, :call, Any[QuoteNode(getfield), value, at], fieldtype(type, at), base.place), objects)
        end
        return nothing
    end
    type = type_of(value)
    sizeof(type) == 0 || add!(nodes, :call, Any[QuoteNode(Intrinsics.pointerset), address_of!(nodes, base, offset, type), value, 1, 1], Ptr{type}, base.place)
    return nothing
end

function call_c!(nodes::Vector{Node}, @nospecialize(callee::Any), @nospecialize(result::Any), convention::Symbol, types::Core.SimpleVector, operands::Vector{Any}, place::Place)::Node
    return add!(nodes, :foreigncall, Any[callee, result, types, 0, QuoteNode(convention), operands...], result, place)
end

address_of_object!(nodes::Vector{Node}, @nospecialize(object::Any), place::Place)::Node =
    call_c!(nodes, QuoteNode(:jl_value_ptr), Ptr{Cvoid}, :ccall, Core.svec(Any), Any[object], place)
