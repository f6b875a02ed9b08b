# Which statements a nest may have. Code that looptune compiles cannot allocate, throw or call into Julia, so a
# statement that may throw gets a test of its own, and a function that the loop calls is inlined.

const MOST_CALLEE_STATEMENTS = 2000
const DEEPEST_CALLS = 4

const CHECKED_DIVISIONS = (Intrinsics.checked_sdiv_int, Intrinsics.checked_udiv_int, Intrinsics.checked_srem_int, Intrinsics.checked_urem_int)
const HARMLESS_BUILTINS = (tuple, Core.ifelse, (===), isa, isdefined, nfields, Core.sizeof, Core.memoryrefnew, Core.memoryrefoffset, Core.memoryref_isassigned)
const HARMLESS_HEADS = (:pi, :loopinfo, :meta, :inbounds, :gc_preserve_begin, :gc_preserve_end, :throw_undef_if_not)

"The typed code of each function that may be inlined, or why it may not."
struct Callees
    world::UInt
    known::IdDict{Core.MethodInstance,Union{Compiler.IRCode,String}}
end

typed_code(instance::Core.MethodInstance, world::UInt)::Union{Compiler.IRCode,Nothing} =
    Compiler.typeinf_ircode(Compiler.NativeInterpreter(world), instance, nothing)[1]

instance_of(call::Node)::Any = (target = value_of(call.args[1]); target isa Core.CodeInstance ? target.def : target)

function callee_code(callees::Callees, instance::Core.MethodInstance, depth::Int)::Union{Compiler.IRCode,String}
    haskey(callees.known, instance) && return callees.known[instance]
    calls = "calls $((instance.def::Method).name), which "
    depth > DEEPEST_CALLS && return calls * "lies under too many calls"
    callees.known[instance] = calls * "calls itself"
    ir = typed_code(instance, callees.world)
    (ir === nothing || length(ir.stmts) > MOST_CALLEE_STATEMENTS) && return callees.known[instance] = calls * "is too large to inline"
    has_try(ir) && return callees.known[instance] = calls * "has a try block"
    blocks = read_blocks(ir, Any[Node(:argument, Any[], Compiler.widenconst(each), NOWHERE) for each in ir.argtypes])
    obstacle = obstacle_in(filter(in(returning_in(blocks)), blocks), callees, depth)
    return callees.known[instance] = isempty(obstacle) ? ir : calls * obstacle
end

"The index of the field that a `getfield` or `setfield!` names, if that is known; otherwise 0."
function field_of(node::Node)::Int
    type, field = type_of(node.args[2]), value_of(node.args[3])
    (isconcretetype(type) && field isa Union{Int,Symbol}) || return 0
    index = field isa Int ? field : Base.fieldindex(type, field, false)
    return 1 <= index <= fieldcount(type) && !Base.isfieldatomic(type, index) ? index : 0
end

is_always_set(@nospecialize(type::DataType), field::Int)::Bool = field <= Compiler.datatype_min_ninitialized(type) || isbitstype(fieldtype(type, field))

function obstacle_to_builtin(node::Node, @nospecialize(callee::Any))::String
    if callee isa Core.IntrinsicFunction
        callee === Intrinsics.muladd_float && node.type === Float16 && return "has a muladd of Float16"
        stores_reference = callee === Intrinsics.pointerset && !isbitstype(type_of(node.args[3]))
        return startswith(string(nameof(callee)), "atomic") ? "has an atomic access" : stores_reference ? "stores a reference" : ""
    end
    callee in HARMLESS_BUILTINS && return ""
    owner = length(node.args) > 1 ? type_of(node.args[2]) : Any
    if callee === getfield
        is_indexed = owner <: NTuple && isconcretetype(owner) && type_of(node.args[3]) === Int
        return is_indexed || field_of(node) > 0 ? "" : "reads a field that is atomic, or not known when it is compiled"
    end
    callee === setfield! && return field_of(node) > 0 && isbitstype(fieldtype(owner, field_of(node))) ? "" : "stores a reference"
    if callee === Core.memoryrefget || callee === Core.memoryrefset!
        (owner <: MemoryRef && isconcretetype(owner)) || return "indexes an array whose type is not known; see @code_warntype"
        return callee === Core.memoryrefget || isbitstype(owner.parameters[2]) ? "" : "stores a reference"
    end
    return callee === Core.memorynew ? "allocates" : callee === getglobal || callee === setglobal! ? "uses a global that is not const" :
           "needs Julia's runtime, for $(nameof(callee))"
end

foreign_name(node::Node)::String = (name = value_of(node.args[1]); name isa Union{Symbol,String} ? String(name) : "C")

"What the statement does that a nest may not, as in \"allocates\"; empty if there is nothing."
function obstacle_to(node::Node, callees::Callees, depth::Int)::String
    head, callee = node.head, callee_of(node)
    any(each -> each isa GlobalRef, node.args) && return "uses a global that is not const"
    (head in HARMLESS_HEADS || (head === :value && node.args[1] isa Node)) && return ""
    head === :new && return isconcretetype(node.type) && !ismutabletype(node.type) ? "" : "allocates"
    if head === :invoke && instance_of(node) isa Core.MethodInstance
        code = callee_code(callees, instance_of(node), depth + 1)
        return code isa String ? code : ""
    elseif head === :foreigncall
        name = foreign_name(node)
        return name in ("memmove", "memcpy", "memset", "jl_value_ptr") || startswith(name, "llvm.") ? "" :
               occursin("alloc", name) ? "allocates" : "calls $name through ccall"
    end
    head === :call || return "needs Julia's runtime, for $head"
    callee isa Core.Builtin && return obstacle_to_builtin(node, callee)
    return "dispatches dynamically$(callee isa Union{Function,DataType} ? " on $(nameof(callee))" : ""); see @code_warntype"
end

function obstacle_in(blocks::Vector{Block}, callees::Callees, depth::Int=0)::String
    # Inferring a callee takes time, so calls come last.
    for calls in (false, true), block in blocks, node in block.nodes
        obstacle = (node.head === :invoke) == calls ? obstacle_to(node, callees, depth) : ""
        isempty(obstacle) || return obstacle
    end
    return ""
end

"""
Adds to `nodes` the test that a statement does not throw, and returns it; `nothing` if it never throws. The statement
may be changed into one that relies on the test.
"""
function add_test!(nodes::Vector{Node}, node::Node)::Any
    callee, args = callee_of(node), node.args
    call(@nospecialize(f::Any), @nospecialize(type::Any), @nospecialize(operands::Any...)) = add!(nodes, :call, Any[QuoteNode(f), operands...], type, node.place)
    minus_one(@nospecialize(index::Any)) = call(Intrinsics.sub_int, Int, index, 1)
    node.head === :throw_undef_if_not && return (node.head = :value; node.args = Any[nothing]; args[2])
    if callee in CHECKED_DIVISIONS
        type = node.type
        differs(@nospecialize(operand::Any), @nospecialize(value::Any)) = call(Intrinsics.ne_int, Bool, operand, value)
        zero = call(Intrinsics.xor_int, type, args[3], args[3])
        callee === Intrinsics.checked_sdiv_int || return differs(args[3], zero)
        ones = call(Intrinsics.not_int, type, zero)
        least = call(Intrinsics.shl_int, type, ones, UInt(8 * sizeof(type) - 1))
        node.args = Any[QuoteNode(Intrinsics.sdiv_int), args[2], args[3]]
        return call(Intrinsics.and_int, Bool, differs(args[3], zero), call(Intrinsics.or_int, Bool, differs(args[3], ones), differs(args[2], least)))
    elseif callee === getfield && field_of(node) > 0
        return is_always_set(type_of(args[2]), field_of(node)) ? nothing : call(isdefined, Bool, args[2], args[3])
    elseif callee === getfield && value_of(args[end]) !== false
        node.args = Any[args[1], args[2], args[3], false]
        return call(Intrinsics.ult_int, Bool, minus_one(args[3]), fieldcount(type_of(args[2])))
    elseif callee === Core.memoryrefnew && length(args) == 4 && value_of(args[4]) !== false
        node.args = Any[args[1], args[2], args[3], false]
        memory = call(getfield, fieldtype(node.type, :mem), args[2], QuoteNode(:mem))
        index = call(Intrinsics.add_int, Int, minus_one(call(Core.memoryrefoffset, Int, args[2])), minus_one(args[3]))
        return call(Intrinsics.ult_int, Bool, index, call(getfield, Int, memory, QuoteNode(:length)))
    elseif callee === Core.memoryrefget && !isbitstype(type_of(args[2]).parameters[2])
        return call(Core.memoryref_isassigned, Bool, args[2], args[3], args[4])
    end
    return nothing
end

"Moves the nodes from `first` on, and the block's ending, into a new block, to which it does not yet lead."
function split_off!(block::Block, first::Int)::Block
    rest = Block(Node[], splice!(block.nodes, first:length(block.nodes)), block.ending, block.next)
    foreach(next -> replace_source!(next, block, rest), rest.next)
    return rest
end

"Replaces the call at `index` by its callee's blocks, and returns those, then the rest of the block."
function inline!(block::Block, index::Int, callees::Callees)::Vector{Block}
    call = block.nodes[index]
    rest = split_off!(block, index + 1)
    pop!(block.nodes)
    method, ir, arguments = instance_of(call).def::Method, callee_code(callees, instance_of(call), 0)::Compiler.IRCode, call.args[2:end]
    if method.isva
        packed = Any[QuoteNode(tuple); splice!(arguments, Int(method.nargs):length(arguments))]
        push!(arguments, add!(block.nodes, :call, packed, Compiler.widenconst(ir.argtypes[end]), call.place))
    end
    body = read_blocks(ir, arguments, call.place)
    block.ending, block.next = Node(:goto, Any[], Any, call.place), body[1:1]
    call.head, call.args = :phi, Any[]
    push!(rest.phis, call)
    for each in body
        # The callee may be @tunable too, and its loops are not this method's.
        foreach(node -> node.head === :loopinfo && filter!(!is_mark, node.args), each.nodes)
        each.ending.head === :return || continue
        push!(call.args, each.ending.args[1])
        push!(call.sources, each)
        each.ending, each.next = Node(:goto, Any[], Any, call.place), Block[rest]
    end
    return push!(body, rest)
end

"""
Makes the blocks in `chosen`, which have no obstacle, fit for a nest: inlines their calls, and gives each statement that may
throw a test. Where that fails, a block of its own runs the statement as it was. The new blocks join `chosen`.
"""
function spell_out!(blocks::Vector{Block}, chosen::Base.IdSet{Block}, callees::Callees, inlined::Vector{Core.MethodInstance})::Nothing
    tested = Base.IdSet{Node}()
    at = 0
    while (at += 1) <= length(blocks)
        block = blocks[at]
        block in chosen || continue
        for (index, node) in enumerate(block.nodes)
            node in tested && continue
            if node.head === :invoke
                instance_of(node) in inlined || push!(inlined, instance_of(node))
                added = inline!(block, index, callees)
                splice!(blocks, at+1:at, added)
                rest, before = last(added), predecessors_in(blocks)
                union!(chosen, closure_of(each -> each === block ? Block[] : before[each], Block[rest]))
                break
            end
            failing, tests = Node(node.head, copy(node.args), Union{}, node.place), Node[]
            passes = add_test!(tests, node)
            passes === nothing && continue
            push!(tested, node)
            rest, failure = split_off!(block, index), Block(:unreachable, Any[], Block[], node.place)
            push!(failure.nodes, failing)
            append!(block.nodes, tests)
            block.ending, block.next = Node(:branch, Any[passes], Any, node.place), Block[rest, failure]
            splice!(blocks, at+1:at, Block[failure, rest])
            push!(chosen, rest)
            break
        end
    end
    return nothing
end
