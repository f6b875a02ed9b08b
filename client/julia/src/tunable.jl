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

"For the arguments of a call: the `Definition` of the method, the specialisation, and the arguments of its body."
function definition_of end

# Julia does not specialise on a function or a type that a method only passes on.
keytype_of(value::Any)::Type = typeof(value)
keytype_of(::Function)::Type = Function
keytype_of(::Type)::Type = Type

"The same in any module and any process."
describe(@nospecialize(key::Type))::String = join(String[sprint(show, each; context=:module => nothing) for each in key.parameters], ", ")

@generated has_types(::Val{types}, ::Val{key}) where {types,key} = types === Symbol(describe(key))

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
    "All that the signature gives a name, apart from the type parameters."
    names::Vector{Symbol}
    variables::Vector{Symbol}
end

function names_in(parameter::Any)::Vector{Symbol}
    parameter isa Symbol && return all(==('_'), string(parameter)) ? Symbol[] : [parameter]
    Meta.isexpr(parameter, (:parameters, :tuple)) && return Symbol[name for each in parameter.args for name in names_in(each)]
    is_named = Meta.isexpr(parameter, (:kw, :(=), :...)) || Meta.isexpr(parameter, :(::), 2)
    return is_named ? names_in(parameter.args[1]) : Meta.isexpr(parameter, :meta, 2) ? names_in(parameter.args[2]) : Symbol[]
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
    variables = Symbol[each isa Symbol ? each : each.args[each.head === :comparison ? 3 : 1] for each in variables]
    for name in variables
        push!(types, :($(Expr(:isdefined, name)) ? $Val{$name} : $Nothing))
    end
    return Parts(signature, call, as_block(method.args[2]), :($Tuple{$(types...)}), names_in(Expr(:tuple, call.args[2:end]...)), variables)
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

"The name of the method's *body*: a function that takes each of its variables by position, and whose nests are compiled."
body_name(definition::Definition)::Symbol = Symbol("#", definition.name, "#", definition.code)

"The loops carry their numbers, by which a hint on a nest's loop is taken back to the source."
function body_method(definition::Definition, parts::Parts)::Expr
    call = Expr(:call, body_name(definition), parts.names..., (:(::$Val{$each}) for each in parts.variables)..., :(::$Int))
    body = rewrite_loops(loop -> Expr(:loopinfo, loop.written..., (MARK, loop.number)), parts.body)
    return Expr(:function, Expr(:where, call, parts.variables...), body)
end

"The last is unused. Julia 1.12 calls a closure by the wrong convention if it takes nothing but references."
body_arguments(parts::Parts)::Vector{Any} = Any[parts.names; [:($(Expr(:isdefined, each)) ? $Val{$each}() : nothing) for each in parts.variables]; 0]

"The method's statements, after a call of compiled code for each specialisation that has some."
function with_winners(definition::Definition, parts::Parts, winners::Vector{Pair{String,Variant}})::Expr
    key, closure = gensym(:key), gensym(:closure)
    body = rewrite_loops(parts.body) do loop::Loop
        table = Tuple((Symbol(types), each.hints[loop.number]) for (types, each) in winners if haskey(each.hints, loop.number))
        isempty(table) ? nothing : Expr(:call, loopinfo_by_types, Val(loop.written), Val(table), key)
    end
    start, arguments = Any[:($key = $Val{$(parts.key)}())], body_arguments(parts)
    for (types, variant) in winners
        is_compiled(variant) || continue
        signature = :($Tuple{$((:($(Core.Typeof)($each)) for each in arguments)...)})
        push!(start, :(if $has_types($(Val(Symbol(types))), $key)
            $closure = $closure_for($(Site(variant)), $(Val(name_of(variant))), $(body_name(definition)), $signature)
            $closure === nothing || return $closure($(arguments...))
        end) |> Base.remove_linenums!)
    end
    at = something(findfirst(each -> !(each isa LineNumberNode || Meta.isexpr(each, :meta)), body.args), length(body.args) + 1)
    splice!(body.args, at:at-1, start)
    return body
end

"What defines the method with its stored winners. Without any, it is what was written."
function definitions_of(definition::Definition, parts::Parts)::Tuple{Union{Expr,Nothing},Expr}
    stored = filter(each -> applies(each, definition.name, definition.code), read_store(store_file(definition.mod)))
    isempty(stored) && return nothing, definition.written
    method = Expr(:function, parts.signature, with_winners(definition, parts, Pair{String,Variant}[each.types => each.variant for each in stored]))
    return any(each -> is_compiled(each.variant), stored) ? body_method(definition, parts) : nothing, method
end

"The method of `definition_of`. It is defined after the method itself, each time."
function finder_of(definition::Definition, parts::Parts)::Expr
    signature = renamed(parts, GlobalRef(@__MODULE__, :definition_of), :(::typeof($(parts.call.args[1]))); typed=false)
    return Expr(:function, signature, as_block(:(($definition, $(parts.key), Any[$(body_arguments(parts)...)]))))
end

"Defines a function of its own with the method's signature and this body."
function define_copy(definition::Definition, parts::Parts, body::Expr)::Function
    return Core.eval(definition.mod, Expr(:function, renamed(parts, gensym(:copy)), body))
end

without_places(@nospecialize(ex::Any))::Any =
    ex isa Expr ? pushfirst!(Any[without_places(each) for each in ex.args if !(each isa LineNumberNode)], ex.head) : ex

"""
    @tunable function f(args...) ... end

Defines a method that [`LoopTune.tune`](@ref) can tune, with the winners that `LoopTune.toml` has for it. It must be
at the top level of a module or script.
"""
macro tunable(written)
    parts = parts_of(__module__, written)
    name = parts.call.args[1]
    definition = Definition(__module__, __source__, written, "$(join(fullname(__module__), '.')).$name",
                            bytes2hex(sha256(spell_node(without_places(written))))[1:16])
    # A package is precompiled again when the file changes, or appears in its folder.
    file = store_file(__module__)
    Base.generating_output() && include_dependency(isfile(file) ? file : dirname(file))
    body, method = definitions_of(definition, parts)
    return esc(quote
        $body
        Base.@__doc__ $method
        $(finder_of(definition, parts))
        $name
    end)
end
