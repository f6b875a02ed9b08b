# A hint is a tuple of loopinfo nodes: symbols, integers, booleans, and tuples of these.

const SIMD = Symbol("julia.simdloop")
const IVDEP = Symbol("julia.ivdep")

"Reads `Expr(:loopinfo, ...)` as looptune spells it. Nothing in the text is evaluated."
function parse_hint(text::AbstractString)::Tuple
    bad() = throw(ArgumentError("not a loop hint: $text"))
    function node(ex::Any)::Any
        ex isa Union{Int,Bool} && return ex
        ex isa QuoteNode && ex.value isa Symbol && return ex.value
        Meta.isexpr(ex, :tuple) && return Tuple(map(node, ex.args))
        Meta.isexpr(ex, :call, 2) && ex.args[1] === :Symbol && ex.args[2] isa String && return Symbol(ex.args[2])
        return bad()
    end
    call = Meta.parse(text; raise=false)
    (Meta.isexpr(call, :call) && call.args[1:min(end, 2)] == [:Expr, QuoteNode(:loopinfo)]) || bad()
    return Tuple(map(node, call.args[3:end]))
end

"The daemon's hints have vectors in the place of tuples, each new type of which would be compiled for."
function spell_node(@nospecialize(node::Any))::String
    node isa Union{Tuple,Vector{Any}} || return repr(node)
    return "(" * join(String[spell_node(each) for each in as_vector(node)], ", ") * (length(node) == 1 ? ",)" : ")")
end

as_vector(@nospecialize(nodes::Union{Tuple,Vector{Any}}))::Vector{Any} = nodes isa Tuple ? Any[getfield(nodes, at) for at in 1:nfields(nodes)] : copy(nodes)

spell(@nospecialize(hint::Union{Tuple,Vector{Any}}))::String = "Expr(:loopinfo" * join(String[", " * spell_node(node) for node in as_vector(hint)]) * ")"

"A hint replaces a loop's own, but what `@simd` permits stays permitted."
replacing(@nospecialize(written::Tuple), @nospecialize(hint::Tuple))::Vector{Any} =
    unique(vcat(filter(each -> each === SIMD || each === IVDEP, as_vector(written)), as_vector(hint)))

function nodes_of(option::Symbol, value::Any)::Tuple
    key(name::String) = Symbol("llvm.loop.", name)
    function count(most::Int, power_of_two::Bool)::Int
        (value isa Integer && !(value isa Bool) && 1 <= value <= most && (!power_of_two || ispow2(value))) && return value
        throw(ArgumentError("@loopinfo: $option must be $(power_of_two ? "a power of two" : "a count") from 1 to $most, not $(repr(value))"))
    end
    flag() = value isa Bool ? value : throw(ArgumentError("@loopinfo: $option must be true or false, not $(repr(value))"))
    if option === :unroll
        value === :full && return ((key("unroll.full"),),)
        value isa Bool && return ((key(value ? "unroll.enable" : "unroll.disable"),),)
        return ((key("unroll.count"), count(1 << 16, false)),)
    end
    option === :width && return ((key("vectorize.width"), count(64, true)),)
    option === :interleave && return ((key("interleave.count"), count(16, true)),)
    option === :vectorize && return ((key("vectorize.enable"), flag()),)
    option === :predicate && return ((key("vectorize.predicate.enable"), flag()),)
    option === :distribute && return ((key("distribute.enable"), flag()),)
    option === :ivdep && return flag() ? (IVDEP,) : ()
    throw(ArgumentError("@loopinfo has no option $option; it has unroll, width, interleave, vectorize, predicate, distribute and ivdep"))
end

function hint_of(@nospecialize(written::Tuple), @nospecialize(options::Union{Tuple,Vector{Any}}))::Tuple
    nodes = as_vector(written)
    foreach(each -> append!(nodes, as_vector(nodes_of(each[1], each[2]))), as_vector(options))
    return (unique(nodes)...,)
end

const OPTIONS_BY_KEY = Dict("unroll.count" => :unroll, "vectorize.width" => :width, "interleave.count" => :interleave, "vectorize.enable" => :vectorize,
                            "vectorize.predicate.enable" => :predicate, "distribute.enable" => :distribute)
const UNROLL_BY_KEY = Dict("unroll.full" => :full, "unroll.enable" => true, "unroll.disable" => false)

"The options of `@loopinfo` that ask for what the hint does, also in its follow-ups; `nothing` if there are none such."
function options_of(@nospecialize(hint::Union{Tuple,Vector{Any}}))::Union{Vector{Any},Nothing}
    options, open = Any[], as_vector(hint)
    while !isempty(open)
        node = popfirst!(open)
        node isa Tuple && (node = as_vector(node))
        key = node isa Vector{Any} && !isempty(node) && startswith(string(node[1]), "llvm.loop.") ? chopprefix(string(node[1]), "llvm.loop.") : ""
        if node === IVDEP
            push!(options, (:ivdep, true))
        elseif endswith(key, "followup_all")
            append!(open, node[2:end])
        elseif haskey(OPTIONS_BY_KEY, key) || haskey(UNROLL_BY_KEY, key)
            push!(options, haskey(UNROLL_BY_KEY, key) ? (:unroll, UNROLL_BY_KEY[key]) : (OPTIONS_BY_KEY[key], node[end]))
        elseif !(key in ("isvectorized", "vectorize.scalable.enable"))
            return nothing
        end
    end
    # A width says as much.
    return any(each -> each[1] === :width && each[2] != 1, options) ? filter(!=((:vectorize, true)), options) : options
end

spell_options(options::Vector{Any})::String = "@loopinfo " * join(("$option=$(repr(value))" for (option, value) in options), " ")

const OPTIONS_BY_CLAUSE = Dict("unroll" => :unroll, "unroll_count" => :unroll, "vectorize" => :vectorize, "vectorize_width" => :width,
                               "interleave_count" => :interleave, "vectorize_predicate" => :predicate, "distribute" => :distribute)

"What `@loopinfo` says for a clause of clang's; `nothing` if it has no word for it."
function option_of(clause::AbstractString, value::AbstractString)::Union{Tuple{Symbol,Any},Nothing}
    value == "assume_safety" && return (:ivdep, true)
    option = get(OPTIONS_BY_CLAUSE, clause, nothing)
    return option === nothing ? nothing : (option, something(tryparse(Int, value), value == "full" ? :full : value == "enable"))
end

"""
The body of a function that, inlined at the end of a loop, is that loop's loopinfo. The empty `llvmcall` keeps
inference from dropping a call that seems to do nothing.
"""
inlined_loopinfo(@nospecialize(hint::Union{Tuple,Vector{Any}}))::Expr =
    Expr(:block, Expr(:meta, :inline), :(Core.Intrinsics.llvmcall("ret void", Cvoid, Tuple{})), Expr(:loopinfo, hint...), nothing)

@generated function loopinfo_by_parameter(::Val{written}, ::Val{options}) where {written,options}
    return inlined_loopinfo(hint_of(written, options))
end

"""
    @loopinfo unroll=N width=8 interleave=2 for ... end

Puts hints on a loop, which may have `@simd` or `@inbounds` before it. A value is a literal, or anything that is
constant when the method is compiled, such as `N` under `where N`. The options are `unroll` (a count, `false` or
`:full`), `width`, `interleave`, `vectorize`, `predicate`, `distribute` and `ivdep`.

These are orders, and are not checked. A width above 1 lets LLVM reorder floating-point sums.
"""
macro loopinfo(arguments...)
    options = arguments[1:max(end - 1, 0)]
    if isempty(options) || !all(each -> Meta.isexpr(each, :(=)) && each.args[1] isa Symbol, options)
        throw(ArgumentError("@loopinfo takes options such as unroll=4, and then a loop"))
    end
    names = map(each -> each.args[1], options)
    values = map(each -> each.args[2], options)
    found = Ref(false)
    code = rewrite_loops(macroexpand(__module__, arguments[end])) do loop::Loop
        loop.number == 1 || return nothing
        found[] = true
        if all(each -> each isa Union{Integer,QuoteNode}, values)
            return Expr(:loopinfo, hint_of(loop.written, map((name, each) -> (name, each isa QuoteNode ? each.value : each), names, values))...)
        end
        pairs = map((name, each) -> Expr(:tuple, QuoteNode(name), each), names, values)
        return Expr(:call, loopinfo_by_parameter, Val(loop.written), :($Val($(Expr(:tuple, pairs...)))))
    end
    found[] || throw(ArgumentError("@loopinfo needs a for or while loop"))
    return esc(code)
end
