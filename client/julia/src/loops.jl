# Finding loops in expanded code, and putting loopinfo on them.

"One loop of a method, numbered in the order of the source. `written` is the loopinfo that it has."
struct Loop
    number::Int
    line::Int
    "Those of `for j in a, i in b` are `j` and `i`."
    variables::Vector{String}
    written::Tuple
end

as_block(ex::Any)::Expr = Meta.isexpr(ex, :block) ? ex : Expr(:block, ex)

isfunction(ex::Expr)::Bool =
    ex.head in (:function, :->, :quote, :macro) || (ex.head === :(=) && Meta.isexpr(ex.args[1], (:call, :where)))

"`@simd` wraps its loop in another, which runs once for a range."
issimdwrapper(ex::Expr)::Bool = ex.head === :for && occursin("simd_outer_range", string(ex.args[1]))

"Loopinfo must be the last thing before the jump back, and `continue` would jump past it."
function redirect_continue(ex::Any, label::Symbol)::Any
    ex isa Expr || return ex
    ex.head === :continue && return Expr(:symbolicgoto, label)
    (ex.head in (:for, :while) || isfunction(ex)) && return ex
    return Expr(ex.head, Any[redirect_continue(each, label) for each in ex.args]...)
end

# LLVM drops the loopinfo of `for x in array`, whose next element is loaded before the jump back. These iterate alike, but
# leave the load to the start of the body.
struct Positions{A}
    array::A
end
@inline positions_of(iterable::Any)::Any = iterable
@inline positions_of(array::Array)::Positions = Positions(array)
@inline Base.iterate(positions::Positions, index::Int=1) =
    (index - 1) % UInt < length(positions.array) % UInt ? (index, index + 1) : nothing
@inline element_at(::Any, value::Any)::Any = value
@inline element_at(array::Array, index::Int)::Any = @inbounds array[index]

function by_position(loop::Expr)::Expr
    outer..., (variable, iterable) = (each.args for each in as_block(loop.args[1]).args if each isa Expr)
    (Meta.isexpr(variable, :outer) || (Meta.isexpr(iterable, :call) && iterable.args[1] === positions_of)) && return loop
    whole, position = gensym(:whole), gensym(:position)
    header = Expr(:block, (Expr(:(=), each...) for each in outer)..., :($position = $positions_of($(Expr(:(=), whole, iterable)))))
    body = Expr(:block, :(local $variable = $element_at($whole, $position)), loop.args[2].args...)
    # A `let` would hide what the header assigns.
    return Expr(:block, Expr(:local, whole), Expr(:for, header, body))
end

"A name that a macro made is empty."
function variables_of(loop::Expr)::Vector{String}
    names = String[string(each.args[1]) for each in as_block(loop.args[1]).args if loop.head === :for && each isa Expr]
    # `by_position` has moved the last into the body.
    first = get(as_block(loop.args[2]).args, 1, nothing)
    moved = Meta.isexpr(first, :local) && Meta.isexpr(first.args[1], :(=)) ? first.args[1].args : nothing
    moved !== nothing && Meta.isexpr(moved[2], :call) && moved[2].args[1] === element_at && (names[end] = string(moved[1]))
    return map(name -> '#' in name ? "" : name, names)
end

"The loop with `ending` in the place of its loopinfo."
function with_ending(loop::Expr, ending::Any)::Expr
    label = gensym(:next)
    statements = filter(each -> !Meta.isexpr(each, :loopinfo), as_block(loop.args[2]).args)
    ended = Expr(loop.head, loop.args[1],
                 Expr(:block, Any[redirect_continue(each, label) for each in statements]..., Expr(:symboliclabel, label), ending))
    return loop.head === :for ? by_position(ended) : ended
end

"Ends each loop of `code` with what `ending(::Loop)` gives, unless that is `nothing`. Closures are left alone."
function rewrite_loops(@nospecialize(ending::Function), @nospecialize(code::Any))::Any
    count, line, chooser = Ref(0), Ref(0), Ref{Function}(ending)
    function visit(@nospecialize(ex::Any))::Any
        ex isa LineNumberNode && ex.file !== Symbol("simdloop.jl") && (line[] = ex.line)
        (ex isa Expr && !isfunction(ex)) || return ex
        if !(ex.head in (:for, :while)) || issimdwrapper(ex)
            return Expr(ex.head, Any[visit(each) for each in ex.args]...)
        end
        statements = as_block(ex.args[2]).args
        at = findlast(each -> Meta.isexpr(each, :loopinfo), statements)
        loop = Loop(count[] += 1, line[], variables_of(ex), at === nothing ? () : Tuple(statements[at].args))
        inner = Expr(ex.head, Any[visit(each) for each in ex.args]...)
        # A hint that depends on a type parameter is the author's own choice.
        byparameter = any(each -> Meta.isexpr(each, :call) && each.args[1] === loopinfo_by_parameter, statements)
        last = byparameter ? nothing : chooser[](loop)
        return last === nothing ? inner : with_ending(inner, last)
    end
    return visit(code)
end
