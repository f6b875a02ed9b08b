# What keeps any hint from helping, as Julia's own compiler shows it.

"Whether the statement is on the way to a throw."
function is_doomed(code::Vector{Any}, at::Int)::Bool
    last = code[something(findnext(each -> each isa Union{Core.GotoNode,Core.GotoIfNot,Core.ReturnNode}, code, at), end)]
    return last isa Core.ReturnNode && !isdefined(last, :val)
end

function is_dispatch(statement::Any)::Bool
    Meta.isexpr(statement, :call) || return false
    callee = statement.args[1]
    return !((callee isa GlobalRef && isdefined(callee.mod, callee.name) ? getglobal(callee.mod, callee.name) : callee) isa Core.Builtin)
end

"The statements of each marked loop that lead to no throw, by loop number."
function loop_bodies(marked::Function, arguments::Tuple)::Dict{Int,Vector{Any}}
    code = first(only(code_typed(marked, Base.typesof(arguments...)))).code
    bodies = Dict{Int,Vector{Any}}()
    for (at, statement) in enumerate(code)
        mark = Meta.isexpr(statement, :loopinfo) ? findfirst(node -> node isa Tuple && first(node, 1) == [MARK], statement.args) : nothing
        back = findnext(each -> each isa Core.GotoNode && each.label <= at, code, at)
        (mark === nothing || back === nothing) && continue
        bodies[statement.args[mark][2]] = [code[each] for each in code[back].label:back if !is_doomed(code, each)]
    end
    return bodies
end

function allocations_of(f::F, arguments::Tuple)::Int where {F}
    return @allocations f(arguments...)
end

"Why the method's loops cannot be tuned, in words; empty if they can. `arguments` may be changed."
function obstacle_in(marked::Function, arguments::Tuple, loops::Vector{Loop})::String
    bodies = loop_bodies(marked, arguments)
    isempty(bodies) && return "no loop of it is compiled for these arguments"
    # Of nested loops, the inner one is named.
    numbers = sort!(collect(keys(bodies)); by=number -> length(bodies[number]))
    place(number::Int) = "the loop at line $(loops[findfirst(each -> each.number == number, loops)].line)"
    for number in numbers
        at = findfirst(is_dispatch, bodies[number])
        at === nothing && continue
        callee = bodies[number][at].args[1]
        return "$(place(number)) dispatches dynamically$(callee isa GlobalRef ? " on $(callee.name)" : ""); see @code_warntype"
    end
    # A few allocations are for the result.
    count = allocations_of(marked, arguments)
    at = findfirst(number -> any(each -> Meta.isexpr(each, (:new, :invoke, :foreigncall)), bodies[number]), numbers)
    return count > 16 && at !== nothing ? "$(place(numbers[at])) allocates: one call makes $count allocations" : ""
end

has_bounds_checks(f::Function, arguments::Tuple)::Bool =
    occursin(r"bounds_?error", sprint(io -> code_llvm(io, f, Base.typesof(arguments...); debuginfo=:none)))
