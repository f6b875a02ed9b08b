# @tunable, and the copies of a method that tuning needs.

"A method as it was written."
struct Definition
    mod::Module
    source::LineNumberNode
    written::Expr
    name::String
    "A digest of `written`, without its places."
    code::String
end

"For the arguments of a call: the `Definition` of the method, and the specialisation."
function definition_of end

# Julia does not specialise on a function or a type that a method only passes on.
keytype_of(value::Any)::Type = typeof(value)
keytype_of(::Function)::Type = Function
keytype_of(::Type)::Type = Type

"The same in any module and any process."
describe(key::Type)::String = join((sprint(show, each; context=:module => nothing) for each in key.parameters), ", ")

@generated function loopinfo_by_types(::Val{written}, ::Val{table}, ::Val{key}) where {written,table,key}
    at = findfirst(each -> each[1] === Symbol(describe(key)), table)
    return inlined_loopinfo(at === nothing ? written : replacing(written, table[at][2]))
end

"A method taken apart, with its macros expanded and a name for each parameter."
struct Parts
    signature::Expr
    "Inside `signature`."
    call::Expr
    body::Expr
    "Gives a tuple type that tells one specialisation from another."
    key::Expr
end

function parts_of(mod::Module, written::Any)::Parts
    method = macroexpand(mod, written)
    (method isa Expr && isfunction(method) && method.head in (:function, :(=)) && length(method.args) == 2) ||
        throw(ArgumentError("@tunable needs a method's definition"))
    signature = deepcopy(method.args[1])
    call = signature
    variables = Any[]
    while Meta.isexpr(call, (:where, :(::)))
        call.head === :where && append!(variables, call.args[2:end])
        call = call.args[1]
    end
    (Meta.isexpr(call, :call) && (call.args[1] isa Symbol || Meta.isexpr(call.args[1], :.))) ||
        throw(ArgumentError("@tunable needs a method of a named function"))
    types = Any[]
    for parameter in call.args[2:end]
        Meta.isexpr(parameter, :kw) && (parameter = parameter.args[1])
        Meta.isexpr(parameter, :(::), 1) && pushfirst!(parameter.args, gensym(:unnamed))
        Meta.isexpr(parameter, :(::)) && (parameter = parameter.args[1])
        parameter isa Symbol && parameter !== :_ && push!(types, :($keytype_of($parameter)))
    end
    for variable in variables
        name = variable isa Symbol ? variable : variable.args[variable.head === :comparison ? 3 : 1]
        push!(types, :($(Expr(:isdefined, name)) ? $Val{$name} : $Nothing))
    end
    return Parts(signature, call, as_block(method.args[2]), :($Tuple{$(types...)}))
end

"The method's signature under another name, maybe with a parameter before its own."
function renamed(parts::Parts, name::Any, first::Any...; typed::Bool=true)::Expr
    function visit(ex::Expr)::Expr
        if ex === parts.call
            keywords, positional = (filter(each -> Meta.isexpr(each, :parameters) == wanted, ex.args[2:end]) for wanted in (true, false))
            return Expr(:call, name, keywords..., first..., positional...)
        end
        return ex.head === :(::) && !typed ? visit(ex.args[1]) : Expr(ex.head, visit(ex.args[1]), ex.args[2:end]...)
    end
    return visit(parts.signature)
end

"The method with its stored hints. Without any, it is what was written."
function method_with_hints(definition::Definition)::Expr
    winners = filter(each -> applies(each, definition.name, definition.code), read_store(store_file(definition.mod)))
    isempty(winners) && return definition.written
    parts = parts_of(definition.mod, definition.written)
    key = gensym(:key)
    body = rewrite_loops(parts.body) do loop::Loop
        table = Tuple((Symbol(each.types), each.hints[loop.number]) for each in winners if haskey(each.hints, loop.number))
        isempty(table) ? nothing : Expr(:call, loopinfo_by_types, Val(loop.written), Val(table), key)
    end
    at = something(findfirst(each -> !(each isa LineNumberNode || Meta.isexpr(each, :meta)), body.args), 1)
    insert!(body.args, at, :($key = $Val{$(parts.key)}()))
    return Expr(:function, parts.signature, body)
end

"Defines a function of its own with the method's signature and this body."
function define_copy(definition::Definition, parts::Parts, body::Expr)::Function
    return Core.eval(definition.mod, Expr(:function, renamed(parts, gensym(:copy)), body))
end

without_places(ex::Any)::Any =
    ex isa Expr ? (ex.head, (without_places(each) for each in ex.args if !(each isa LineNumberNode))...) : ex

"""
    @tunable function f(args...) ... end

Defines a method that [`LoopTune.tune`](@ref) can tune, with the hints that `LoopTune.toml` has for it. It must be
at the top level of a module or script.
"""
macro tunable(written)
    parts = parts_of(__module__, written)
    name = parts.call.args[1]
    definition = Definition(__module__, __source__, written, "$(join(fullname(__module__), '.')).$name",
                            bytes2hex(sha256(repr(without_places(written))))[1:16])
    # A package is precompiled again when the file changes, or appears in its folder.
    file = store_file(__module__)
    Base.generating_output() && include_dependency(isfile(file) ? file : dirname(file))
    finder = renamed(parts, GlobalRef(@__MODULE__, :definition_of), :(::typeof($name)); typed=false)
    return esc(quote
        Base.@__doc__ $(method_with_hints(definition))
        $(Expr(:function, finder, as_block(:(($definition, $(parts.key))))))
        $name
    end)
end
