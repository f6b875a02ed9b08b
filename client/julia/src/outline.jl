# Cutting a region out of a method. It becomes a *nest*: a function of two pointers, to its inputs and to the room for
# its results. The rest of the method stays Julia's, with all that allocates or throws:
#
#     for i in 1:n                             frame = (pointer(a), length(a), n); nest(frame, results)
#         s += a[i]                   ==>      if results.exit == 2
#     end                                          throw_boundserror(a, results.i)
#                                              s = results.s
#
# A failed check is only one more way out of the nest, so the method throws what it did, with the same memory. The nest
# has no safepoint and stores no reference, and its inputs are preserved around the call.

"A loop's mark is its nest's number times this, plus its own number there."
const MARKS_PER_NEST = 1000

"Whether some path gives the value no definition. Such a reference is null."
function may_be_unset(node::Node, before::IdDict{Block,Vector{Block}}, homes::IdDict{Node,Block}, seen::Base.IdSet{Node}=Base.IdSet{Node}())::Bool
    (node.head in (:phi, :pi, :value) && !(node in seen)) || return false
    push!(seen, node)
    node.head === :phi && length(node.args) < length(before[homes[node]]) && return true
    return any(each -> each isa Node && may_be_unset(each, before, homes, seen), node.args)
end

"Whether a constant is an object on the heap, whose address differs from one process to the next."
function is_object(node::Node, at::Int)::Bool
    operand = node.args[at]
    (operand isa Node || node.head in (:loopinfo, :meta, :inbounds) || (node.head === :foreigncall && at <= 5)) && return false
    value, callee = value_of(operand), callee_of(node)
    (isbits(value) || (callee === Intrinsics.llvmcall && at <= 4)) && return false
    value isa Union{Type,Symbol} || return true
    return node.head === :new ? at > 1 : callee === nothing ? node.head !== :foreigncall : callee === (===) || callee === tuple || callee === Core.ifelse
end

function name_of_field(owner::Node, field::Int)::String
    isempty(owner.name) && return ""
    owner.type <: Array && return field == 1 ? owner.name : "size($(owner.name))"
    owner.type <: Tuple && return startswith(owner.name, "size(") ? "$(chop(owner.name)), $field)" : "$(owner.name)[$field]"
    name = fieldname(owner.type, field)
    return owner.type <: MemoryRef || name === :parent ? owner.name : "$(owner.name).$name"
end

"""
Takes out of the region its objects, and each read of a field that it cannot change, such as an array's size and
address. Returns those statements. LLVM does not move a read that depends on a condition.
"""
function hoist!(blocks::Vector{Block}, region::Region, is_unset::Function)::Vector{Node}
    own, hoisted, same = Base.IdSet{Node}(), Node[], IdDict{Node,Node}()
    written, writes_anything = Any[], false
    for block in region.blocks, node in all_nodes(block)
        node.head === :phi && block === region.blocks[1] || push!(own, node)
        callee_of(node) === setfield! && push!(written, type_of(node.args[2]))
        writes_anything |= callee_of(node) in (Intrinsics.pointerset, Intrinsics.llvmcall) || node.head === :foreigncall
    end
    function hoist(node::Node)::Node
        at = findfirst(each -> each.head === node.head && length(each.args) == length(node.args) && all(i -> each.args[i] === node.args[i], eachindex(node.args)), hoisted)
        return at === nothing ? last(push!(hoisted, node)) : hoisted[at]
    end
    for block in region.blocks, node in filter(in(own), all_nodes(block))
        for (at, operand) in enumerate(node.args)
            node.args[at] = operand isa Node ? get(same, operand, operand) :
                            is_object(node, at) ? hoist(Node(:value, Any[operand], type_of(operand), node.place)) : operand
        end
        callee = callee_of(node)
        # A broadcast asks this of each length. As a flag it takes one guard for all other lengths.
        if callee === (===) && node.args[2] isa Node && !(node.args[2] in own) && value_of(node.args[3]) === 1
            name = node.args[2].name
            same[node] = hoist(Node(:call, node.args, Bool, node.place, AbstractBlock[], isempty(name) ? "" : "$name == 1"))
        end
        (callee === getfield || (callee === Core.memoryrefnew && length(node.args) == 2)) || continue
        owner = node.args[2]
        (owner isa Node && !(owner in own) && isconcretetype(owner.type) && !is_unset(owner)) || continue
        name = owner.name
        if callee === getfield
            field = field_of(node)
            (field > 0 && is_always_set(owner.type, field) && fits_frame(node.type)) || continue
            isconst(owner.type, field) || !(owner.type in written || (writes_anything && !(owner.type <: Array))) || continue
            name = name_of_field(owner, field)
        end
        same[node] = hoist(Node(:call, callee === getfield ? Any[node.args[1], owner, field_of(node)] : node.args, node.type, node.place, AbstractBlock[], name))
    end
    for block in blocks
        filter!(node -> !haskey(same, node), block.nodes)
        foreach(node -> map!(each -> each isa Node ? get(same, each, each) : each, node.args, node.args), all_nodes(block))
    end
    return hoisted
end

"A way out of a nest: the block in the nest that stores the results, and the one in the method that loads them."
struct Exit
    leaving::Block
    landing::Block
    loaded::IdDict{Node,Node}
end

"What has become of the nest's `value` at the end of a block of the method. Adds the loads and phis that it takes."
function value_after!(value::Node, block::Block, known::IdDict{Block,Node}, before::IdDict{Block,Vector{Block}}, load::Function)::Node
    while !haskey(known, block) && (loaded = load(block)::Union{Node,Nothing}) === nothing
        if length(before[block]) > 1
            phi = known[block] = Node(:phi, Any[], value.type, value.place)
            push!(block.phis, phi)
            for source in before[block]
                push!(phi.args, value_after!(value, source, known, before, load))
                push!(phi.sources, source)
            end
            return phi
        end
        block = only(before[block])
    end
    return haskey(known, block) ? known[block] : load(block)::Node
end

"A region, once it is cut out. The method calls `address`, which is yet to be set."
struct Nest
    number::Int
    code::Core.CodeInfo
    inputs::Layout
    address::Node
    call::Node
    "The objects among the inputs, also those in their fields."
    objects::Vector{Node}
end

"Keeps these objects on the heap. Julia puts one on the stack, with no type, if it sees only its address taken."
function let_escape!(call::Node, objects::Vector{Node})::Nothing
    call.args[3] = Core.svec(call.args[3]..., fill(Any, length(objects))...)
    append!(call.args, objects)
    return nothing
end

"Why the region cannot be cut out; empty if it can."
function obstacle_to_outlining(program::Program, region::Region)::String
    before, homes, inside = predecessors_in(program.blocks), homes_in(program.blocks), Base.IdSet{Block}(region.blocks)
    crossing = Base.IdSet{Node}()
    is_inside(node::Node) = get(homes, node, nothing) in inside && !(node in region.blocks[1].phis)
    for block in program.blocks, node in all_nodes(block), operand in node.args
        (operand isa Node && is_inside(node) != is_inside(operand)) || continue
        operand.head === :gc_preserve_begin && (block in inside ? continue : return "leaves a GC.@preserve early")
        fits_frame(operand.type) || return "uses a value of the type $(operand.type); see @code_warntype"
        operand.type isa Union && may_be_unset(operand, before, homes) && return "uses a variable of several types that may not be set"
        push!(crossing, operand)
    end
    for block in region.blocks, node in all_nodes(block), at in eachindex(node.args)
        is_object(node, at) && !fits_frame(type_of(node.args[at])) && return "uses a constant of the type $(type_of(node.args[at]))"
    end
    length(region.cycles) < MARKS_PER_NEST || return "has over $(MARKS_PER_NEST - 1) loops"
    # Hoisting adds inputs, and has the other half.
    return sum(node -> sizeof(stored_type(node.type)), crossing; init=0) > MOST_FRAME_BYTES ÷ 2 ? "uses over $(MOST_FRAME_BYTES ÷ 2) bytes of variables" : ""
end

function homes_in(blocks::Vector{Block})::IdDict{Node,Block}
    homes = IdDict{Node,Block}()
    for block in blocks, node in all_nodes(block)
        homes[node] = block
    end
    return homes
end

"Replaces the region by a call. The regions after it must have been outlined already, if they are to be."
function outline!(program::Program, number::Int)::Nest
    region, blocks = program.regions[number], program.blocks
    entry, inside = region.blocks[1], Base.IdSet{Block}(region.blocks)
    place = region.cycles[1].header.ending.place
    before, homes, returning = predecessors_in(blocks), homes_in(blocks), returning_in(blocks)
    caller = Block(:goto, Any[], Block[], place)
    caller.nodes = hoist!(blocks, region, node -> may_be_unset(node, before, homes))
    caller.phis, entry.phis = entry.phis, Node[]
    for source in before[entry]
        replace!(source.next, entry => caller)
    end

    frame, results = Node(:argument, Any[], Ptr{Cvoid}, place), Node(:argument, Any[], Ptr{Cvoid}, place)
    exits = Exit[]
    for block in region.blocks, (side, target) in enumerate(block.next)
        target in inside && continue
        push!(exits, Exit(Block(:return, Any[nothing], Block[], place), jump_to(target, place), IdDict{Node,Node}()))
        block.next[side] = last(exits).leaving
        replace_source!(target, block, last(exits).landing)
    end
    # What the region preserves for a while, its caller preserves throughout.
    preserved = Node[each for block in region.blocks for node in block.nodes if node.head === :gc_preserve_begin for each in node.args if each isa Node]
    for block in region.blocks
        filter!(node -> !(node.head in (:gc_preserve_begin, :gc_preserve_end, :meta, :inbounds)), block.nodes)
        foreach(node -> node.head === :loopinfo && (node.args = filter(!is_mark, node.args)), block.nodes)
        filter!(node -> node.head !== :loopinfo || !isempty(node.args), block.nodes)
    end
    own = homes_in(region.blocks)

    # The ways to a throw are tested last.
    rest = filter(!in(inside), blocks)
    sort!(exits; by=exit -> !(exit.landing.next[1] in returning), alg=InsertionSort)
    memory = Node(:new, Any[], Any, place)
    nodes = Node[memory]
    base = address_of_object!(nodes, memory, place)
    room = Node(:call, Any[QuoteNode(Intrinsics.add_ptr), base], Ptr{Cvoid}, place)
    after_call = Node[]
    taken = load!(after_call, room, 0, Int)
    added = Block[caller]
    for (code, exit) in enumerate(exits)
        store!(exit.leaving.nodes, results, 0, code, Node[])
        choice = last(added)
        if code == length(exits)
            choice.next = Block[exit.landing]
        else
            is_taken = add!(choice === caller ? after_call : choice.nodes, :call, Any[QuoteNode(===), taken, code], Bool, place)
            push!(added, Block(:goto, Any[], Block[], place))
            choice.ending, choice.next = Node(:branch, Any[is_taken], Any, place), Block[exit.landing, last(added)]
        end
    end
    append!(added, Block[exit.landing for exit in exits])
    at = findfirst(block -> block === entry, blocks)::Int
    splice!(blocks, at:at, added)
    filter!(!in(inside), blocks)

    outputs, before, known = Layout(8), predecessors_in(blocks), IdDict{Node,IdDict{Block,Node}}()
    for block in push!(rest, caller), node in all_nodes(block), (at, value) in enumerate(node.args)
        (value isa Node && haskey(own, value)) || continue
        function load(landing::Block)::Union{Node,Nothing}
            found = findfirst(exit -> exit.landing === landing, exits)
            return found === nothing ? nothing : get!(() -> load!(landing.nodes, room, offset_of!(outputs, value), value.type), exits[found].loaded, value)
        end
        node.args[at] = value_after!(value, node.head === :phi ? node.sources[at]::Block : block, get!(IdDict{Block,Node}, known, value), before, load)
    end
    returned = Node[]
    for exit in exits, value in outputs.nodes
        haskey(exit.loaded, value) && store!(exit.leaving.nodes, results, outputs.offsets[value], value, returned)
    end

    inputs, start, loads = Layout(0), jump_to(entry, place), IdDict{Node,Node}()
    for block in region.blocks, node in all_nodes(block), (at, value) in enumerate(node.args)
        (value isa Node && !haskey(own, value)) || continue
        node.args[at] = get!(() -> load!(start.nodes, frame, offset_of!(inputs, value), value.type), loads, value)
    end
    for (index, cycle) in enumerate(region.cycles)
        marker = call_c!(Node[], QuoteNode(Symbol("extern looptune.loop")), Cvoid, :llvmcall, Core.svec(Int), Any[number*MARKS_PER_NEST+index], place)
        pushfirst!(cycle.header.nodes, marker)
    end

    memory.type = Base.RefValue{NTuple{(inputs.bytes + outputs.bytes) ÷ 8,UInt}}
    push!(memory.args, memory.type)
    push!(room.args, UInt(inputs.bytes))
    kept = filter(node -> !isbitstype(node.type) && !haskey(own, node), vcat(inputs.nodes, preserved))
    token = add!(nodes, :gc_preserve_begin, Any[memory; kept], Any, place)
    objects = Node[]
    foreach(value -> store!(nodes, base, inputs.offsets[value], value, objects), inputs.nodes)
    push!(nodes, room)
    address = add!(nodes, :value, Any[C_NULL], Ptr{Cvoid}, place)
    call = call_c!(nodes, address, Cvoid, :ccall, Core.svec(Ptr{Cvoid}, Int, Ptr{Cvoid}), Any[base, number, room], place)
    # An input may come back as a result.
    let_escape!(call, filter(object -> any(result -> typeintersect(object.type, result.type) !== Union{}, returned), objects))
    append!(caller.nodes, nodes, after_call)
    foreach(exit -> add!(exit.landing.nodes, :gc_preserve_end, Any[token], Any, place), exits)

    body = vcat(Block[start], region.blocks, Block[exit.leaving for exit in exits])
    return Nest(number, write_code(body, Node[Node(:argument, Any[], typeof(nest_shell), place), frame, results], Nothing, nothing), inputs, address, call, objects)
end
