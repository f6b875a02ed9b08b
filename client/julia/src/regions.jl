# Finding the parts of a method that looptune can compile.

const MARK = Symbol("looptune.mark")
is_mark(@nospecialize(node::Any))::Bool = node isa Tuple && length(node) == 2 && node[1] === MARK

"Loops with the code between them. The first block is the only way in, and is in no loop of the region."
struct Region
    blocks::Vector{Block}
    cycles::Vector{Cycle}
end

"One specialisation of a method, with its calls in loops inlined. Outlining a region changes it."
struct Program
    arguments::Vector{Node}
    blocks::Vector{Block}
    lines::Compiler.DebugInfoStream
    regions::Vector{Region}
    inlined::Vector{Core.MethodInstance}
    "Why loops are in no region, the innermost first."
    obstacles::Vector{String}
    "Whether it has a `muladd`."
    fuses::Bool
end

function first_line(cycle::Cycle, lines::Compiler.DebugInfoStream)::Int
    return minimum(filter(>(0), Int[line_at(lines, node.place) for block in cycle.blocks for node in all_nodes(block)]); init=typemax(Int32))
end

"Names each value after the variable that the source assigns it to, or else after one that it may be."
function name_values!(blocks::Vector{Block}, method::Method)::Nothing
    source, named = Base.uncompressed_ir(method), BitSet()
    for block in reverse(blocks), node in reverse(all_nodes(block))
        statement = get(source.code, node.place[1], nothing)
        (Meta.isexpr(statement, :(=)) && statement.args[1] isa Core.SlotNumber && node.type !== Any) || continue
        # Of the statements that one of the source became, the last gives its value.
        (node.type <: Union{AbstractArray,MemoryRef} || !(node.place[1] in named)) && (node.name = string(source.slotnames[statement.args[1].id]))
        push!(named, node.place[1])
    end
    for block in blocks, node in all_nodes(block), each in (node.head in (:phi, :pi) ? node.args : Any[])
        isempty(node.name) && each isa Node && (node.name = each.name)
    end
    return nothing
end

"A closure has none."
needs_type_parameters(node::Node)::Bool =
    node.head === :static_parameter || (node.head in (:foreigncall, :cfunction) &&
    any(arg -> arg isa Core.SimpleVector ? any(Base.has_free_typevars, arg) : arg isa Union{Type,TypeVar} && Base.has_free_typevars(arg), node.args))

has_cycle(ir::Compiler.IRCode)::Bool = any(at -> any(<=(at), ir.cfg.blocks[at].succs), eachindex(ir.cfg.blocks))

"Whether the block, which is in no loop, can be in a region as it is."
function is_plain(block::Block, callees::Callees)::Bool
    return all(block.nodes) do node
        !(node.head in (:invoke, :gc_preserve_begin)) && isempty(obstacle_to(node, callees, 0)) &&
            add_test!(Node[], Node(node.head, node.args, node.type, node.place)) === nothing
    end
end

"Whether the block, which is in no loop, only lacks the inlining of loops that it calls."
function calls_loops(block::Block, callees::Callees)::Bool
    any(node -> node.head === :invoke, block.nodes) && isempty(obstacle_in(Block[block], callees)) || return false
    return any(node -> node.head === :invoke && has_cycle(callee_code(callees, instance_of(node), 0)::Compiler.IRCode), block.nodes)
end

"The largest region that starts at `entry`, without what follows its last loops. `fit` holds each loop whole, or not at all."
function grow_region(entry::Block, blocks::Vector{Block}, fit::Base.IdSet{Block}, cycles::Vector{Cycle}, before::IdDict{Block,Vector{Block}})::Region
    inside, open, headers = Base.IdSet{Block}(), Block[entry], Block[]
    while !isempty(open)
        block = pop!(open)
        (block in fit && !(block in inside)) || continue
        at = findfirst(cycle -> cycle.header === block, cycles)
        unit = at === nothing ? Block[block] : collect(cycles[at].blocks)
        block === entry || all(each -> each in inside || (at !== nothing && each in cycles[at].blocks), before[block]) || continue
        at === nothing || push!(headers, block)
        union!(inside, unit)
        foreach(each -> append!(open, each.next), unit)
    end
    kept = closure_of(block -> block === entry ? Block[] : before[block], headers)
    isempty(kept) && return Region(Block[], Cycle[])
    return Region(pushfirst!(filter(block -> block in kept && block !== entry, blocks), entry), filter(cycle -> cycle.header in kept, cycles))
end

"The specialisation, ready to be outlined, or why it cannot be."
function program_of(instance::Core.MethodInstance, world::UInt)::Union{Program,String}
    ir = typed_code(instance, world)
    ir === nothing && return "Julia does not infer its types"
    has_try(ir) && return "it has a try block; put the loops in a method of their own"
    names = Base.method_argnames(instance.def::Method)
    arguments = Node[Node(:argument, Any[], Compiler.widenconst(type), NOWHERE, AbstractBlock[], string(name)) for (type, name) in zip(ir.argtypes, names)]
    # The code becomes a closure that captures nothing.
    operands, arguments[1].type = Any[QuoteNode(arguments[1].type.instance); arguments[2:end]], Tuple{}
    blocks, callees = read_blocks(ir, operands), Callees(world, IdDict{Core.MethodInstance,Union{Compiler.IRCode,String}}())
    name_values!(blocks, instance.def::Method)
    pushfirst!(blocks, jump_to(blocks[1], blocks[1].ending.place))

    returning, looping, fit = returning_in(blocks), Base.IdSet{Block}(), Base.IdSet{Block}()
    obstacles, inlined = String[], Core.MethodInstance[]
    for cycle in cycles_in(blocks)
        (cycle.header in returning && !(cycle.header in fit)) || continue
        union!(looping, cycle.blocks)
        obstacle = obstacle_in(filter(in(cycle.blocks), blocks), callees)
        isempty(obstacle) ? union!(fit, cycle.blocks) : pushfirst!(obstacles, "the loop at line $(first_line(cycle, ir.debuginfo)) $obstacle")
    end
    union!(fit, filter(block -> block in returning && !(block in looping) && calls_loops(block, callees), blocks))
    spell_out!(blocks, fit, callees, inlined)
    drop_unreachable!(blocks)
    any(block -> any(needs_type_parameters, block.nodes), blocks) && return "it has a ccall whose types are type parameters; put the loops in a method of their own"
    fuses = pin_rounding!(blocks)
    fuses && !all_code_fuses() && return "it has a muladd, and not all of this Julia's code is compiled to fuse one"

    cycles, before = filter(cycle -> cycle.header in fit, cycles_in(blocks)), predecessors_in(blocks)
    filter!(cycle -> issubset(cycle.blocks, fit), cycles)
    union!(fit, filter(block -> block in returning && !(block in fit) && is_plain(block, callees), blocks))
    filter!(block -> block.ending.head !== :return, fit)
    regions = Region[]
    for entry in blocks
        (entry in fit && !any(cycle -> entry in cycle.blocks, cycles)) || continue
        region = grow_region(entry, blocks, fit, cycles, before)
        isempty(region.blocks) || push!(regions, region)
        setdiff!(fit, region.blocks)
    end
    return Program(arguments, blocks, ir.debuginfo, regions, inlined, obstacles, fuses)
end
