# Julia's typed and optimised code, as a graph that is easy to change, and back.

const Compiler = Core.Compiler
const Intrinsics = Core.Intrinsics

"A statement's entry in the method's table of lines."
const Place = NTuple{3,Int32}
const NOWHERE = Place((0, 0, 0))

abstract type AbstractBlock end

"""
A statement and its value. `head` is that of its `Expr`, or `:argument`, `:phi`, `:pi` or `:value`; a block ends with
`:goto`, `:branch`, `:return` or `:unreachable`. Of `args`, those that are no nodes are constants.
"""
mutable struct Node
    head::Symbol
    args::Vector{Any}
    type::Any
    place::Place
    "Of a phi: the block that each of `args` comes from."
    sources::Vector{AbstractBlock}
    "What the user calls it; empty if that is not known."
    name::String
end

Node(head::Symbol, args::Vector{Any}, @nospecialize(type::Any), place::Place) = Node(head, args, type, place, AbstractBlock[], "")

"A `:branch` goes to the first of `next` if its argument is true."
mutable struct Block <: AbstractBlock
    phis::Vector{Node}
    nodes::Vector{Node}
    ending::Node
    next::Vector{Block}
end

Block(head::Symbol, args::Vector{Any}, next::Vector{Block}, place::Place) = Block(Node[], Node[], Node(head, args, Any, place), next)
jump_to(target::Block, place::Place)::Block = Block(:goto, Any[], Block[target], place)
all_nodes(block::Block)::Vector{Node} = push!(vcat(block.phis, block.nodes), block.ending)

is_constant(@nospecialize(operand::Any))::Bool = !(operand isa Union{Node,GlobalRef,Expr})
value_of(@nospecialize(constant::Any))::Any = constant isa QuoteNode ? constant.value : constant
type_of(@nospecialize(operand::Any))::Any = operand isa Node ? operand.type : is_constant(operand) ? Core.Typeof(value_of(operand)) : Any
"The function of a call, if it is known."
callee_of(node::Node)::Any = node.head === :call && is_constant(node.args[1]) ? value_of(node.args[1]) : nothing

function add!(nodes::Vector{Node}, head::Symbol, args::Vector{Any}, @nospecialize(type::Any), place::Place)::Node
    return last(push!(nodes, Node(head, args, type, place)))
end

function replace_source!(block::Block, old::Block, new::Block)::Nothing
    for phi in block.phis, at in eachindex(phi.sources)
        phi.sources[at] === old && (phi.sources[at] = new)
    end
    return nothing
end

function predecessors_in(blocks::Vector{Block})::IdDict{Block,Vector{Block}}
    before = IdDict{Block,Vector{Block}}()
    foreach(block -> before[block] = Block[], blocks)
    for block in blocks, next in block.next
        push!(before[next], block)
    end
    return before
end

"The blocks that `step` leads to from `starts`, and those."
function closure_of(step::Function, starts::Vector{Block})::Base.IdSet{Block}
    found, open = Base.IdSet{Block}(), copy(starts)
    while !isempty(open)
        block = pop!(open)
        block in found || (push!(found, block); append!(open, step(block)::Vector{Block}))
    end
    return found
end

function drop_unreachable!(blocks::Vector{Block})::Vector{Block}
    reached = closure_of(block -> block.next, blocks[1:1])
    filter!(in(reached), blocks)
    for block in blocks, phi in block.phis
        gone = Bool[!(source in reached && block in (source::Block).next) for source in phi.sources]
        deleteat!(phi.args, gone)
        deleteat!(phi.sources, gone)
    end
    return blocks
end

"The constant that a statement or an operand is, or else `nothing`."
function as_constant(@nospecialize(ex::Any))::Union{QuoteNode,Nothing}
    ex isa QuoteNode && return ex
    ex isa GlobalRef && return isconst(ex) ? QuoteNode(getglobal(ex.mod, ex.name)) : nothing
    if Meta.isexpr(ex, :boundscheck)
        forced = Base.JLOptions().check_bounds
        return QuoteNode(forced == 0 ? isempty(ex.args) || ex.args[1] !== false : forced == 1)
    end
    is_code = ex isa Union{Expr,Core.SSAValue,Core.Argument,Core.PhiNode,Core.PiNode,Core.GotoNode,Core.GotoIfNot,Core.ReturnNode}
    return is_code ? nothing : QuoteNode(ex)
end

has_try(ir::Compiler.IRCode)::Bool = any(each -> each isa Core.EnterNode, ir.stmts.stmt)

"The blocks of code that has no `try`, with `arguments` for its own. All get the place `at`, if that is given."
function read_blocks(ir::Compiler.IRCode, arguments::Vector{Any}, at::Union{Place,Nothing}=nothing)::Vector{Block}
    statements, lines = ir.stmts.stmt, ir.stmts.line
    place(index::Int) = at === nothing ? (lines[3index-2], lines[3index-1], lines[3index]) : at
    constant(index::Int) = Meta.isexpr(statements[index], :static_parameter) && ir.stmts.type[index] isa Core.Const ?
                           QuoteNode(ir.stmts.type[index].val) : as_constant(statements[index])
    values = Any[something(constant(index), Node(:value, Any[], Compiler.widenconst(ir.stmts.type[index]), place(index)))
                 for index in eachindex(statements)]
    operand(@nospecialize(ex::Any)) =
        ex isa Core.SSAValue ? values[ex.id] : ex isa Core.Argument ? arguments[ex.n] : ex isa GlobalRef ? something(as_constant(ex), ex) : ex
    blocks = Block[Block(:goto, Any[], Block[], place(last(each.stmts))) for each in ir.cfg.blocks]
    for (number, block) in enumerate(blocks)
        number < length(blocks) && push!(block.next, blocks[number+1])
        for index in ir.cfg.blocks[number].stmts
            statement, node = statements[index], values[index]
            node isa Node || continue
            if statement isa Core.GotoNode
                block.next = Block[blocks[statement.label]]
            elseif statement isa Core.GotoIfNot
                condition = operand(statement.cond)
                if value_of(condition) === false
                    block.next = Block[blocks[statement.dest]]
                elseif value_of(condition) !== true && statement.dest != number + 1
                    block.ending = Node(:branch, Any[condition], Any, node.place)
                    push!(block.next, blocks[statement.dest])
                end
            elseif statement isa Core.ReturnNode
                returns = isdefined(statement, :val)
                block.ending = Node(returns ? :return : :unreachable, returns ? Any[operand(statement.val)] : Any[], Any, node.place)
                empty!(block.next)
            elseif statement isa Core.PhiNode
                node.head = :phi
                for edge in eachindex(statement.edges)
                    isassigned(statement.values, edge) || continue
                    push!(node.args, operand(statement.values[edge]))
                    push!(node.sources, blocks[statement.edges[edge]])
                end
                push!(block.phis, node)
            else
                node.head = statement isa Expr ? statement.head : statement isa Core.PiNode ? :pi : :value
                for each in (statement isa Expr ? statement.args : Any[statement isa Core.PiNode ? statement.val : statement])
                    push!(node.args, operand(each))
                end
                push!(block.nodes, node)
            end
        end
        block.ending.head === :goto && isempty(block.next) && (block.ending.head = :unreachable)
    end
    # A jump of its own before each phi leaves a place for a region to start.
    ordered = Block[]
    for block in blocks
        push!(ordered, block)
        for (side, target) in enumerate(block.next)
            (block.ending.head === :branch && !isempty(target.phis)) || continue
            block.next[side] = jump_to(target, block.ending.place)
            push!(ordered, block.next[side])
            replace_source!(target, block, block.next[side])
        end
    end
    return drop_unreachable!(ordered)
end

"The line of the method itself that a place is in; 0 if there is none."
function line_at(lines::Compiler.DebugInfoStream, place::Place)::Int
    table, index = lines.linetable, Int(place[1])
    while table !== nothing && index > 0
        table, index = table.linetable, Int(Compiler.getdebugidx(table, index)[1])
    end
    return max(index, 0)
end

"Code for Julia's code generator. `arguments` start with the function itself. Without `lines` it has no places."
function write_code(blocks::Vector{Block}, arguments::Vector{Node}, @nospecialize(result::Any), lines::Union{Compiler.DebugInfoStream,Nothing})::Core.CodeInfo
    references, starts, ends, nodes = IdDict{Node,Any}(), IdDict{Block,Int}(), IdDict{Block,Int}(), Node[]
    foreach(at -> references[arguments[at]] = Core.Argument(at), eachindex(arguments))
    for block in blocks
        starts[block] = length(nodes) + 1
        for node in all_nodes(block)
            references[node] = Core.SSAValue(length(push!(nodes, node)))
        end
        # A branch takes two statements, so that it needs no block after it.
        block.ending.head === :branch && push!(nodes, block.ending)
        ends[block] = length(nodes)
    end
    edge(source::Block, target::Block) = Int32(ends[source] - (source.next[1] !== target))
    code = Any[]
    for block in blocks, node in all_nodes(block)
        args, head = Any[each isa Node ? references[each] : each for each in node.args], node.head
        head === :branch && push!(code, Core.GotoIfNot(args[1], starts[block.next[2]]))
        push!(code, head === :goto || head === :branch ? Core.GotoNode(starts[block.next[1]]) :
                    head === :return ? Core.ReturnNode(args[1]) :
                    head === :unreachable ? Core.ReturnNode() :
                    head === :phi ? Core.PhiNode(Int32[edge(each, block) for each in node.sources], args) :
                    head === :pi ? Core.PiNode(args[1], node.type) :
                    head === :value ? args[1] : Expr(head, args...))
    end
    table = Compiler.DebugInfoStream(Int32[lines === nothing ? 0 : node.place[part] for node in nodes for part in 1:3])
    table.def = :nest
    if lines !== nothing
        table.def, table.linetable, table.edges, table.firstline = something(lines.def, :tuned), lines.linetable, lines.edges, lines.firstline
    end
    source = ccall(:jl_new_code_info_uninit, Ref{Core.CodeInfo}, ())
    source.code, source.ssavaluetypes, source.ssaflags = code, Any[node.type for node in nodes], zeros(UInt32, length(nodes))
    source.slotnames, source.slottypes = fill(:none, length(arguments)), Any[each.type for each in arguments]
    source.slotflags, source.nargs, source.rettype = zeros(UInt8, length(arguments)), length(arguments), result
    source.debuginfo = Core.DebugInfo(table, length(nodes))
    return source
end

"A natural loop. `blocks` include those of the loops inside it."
struct Cycle
    header::Block
    blocks::Base.IdSet{Block}
end

"The loops in the order of their headers, which puts an outer one before those inside it."
function cycles_in(blocks::Vector{Block})::Vector{Cycle}
    before, seen, cycles = predecessors_in(blocks), Base.IdSet{Block}(), Cycle[]
    for header in blocks
        if any(!in(seen), before[header])
            bypassing = closure_of(block -> block === header ? Block[] : block.next, blocks[1:1])
            latches = filter(each -> each === header || !(each in bypassing), before[header])
            body = closure_of(block -> block === header ? Block[] : before[block], latches)
            isempty(latches) || push!(cycles, Cycle(header, body))
        end
        push!(seen, header)
    end
    return cycles
end

"The blocks that are not on the way to a throw."
function returning_in(blocks::Vector{Block})::Base.IdSet{Block}
    before = predecessors_in(blocks)
    return closure_of(block -> before[block], filter(block -> block.ending.head === :return, blocks))
end
