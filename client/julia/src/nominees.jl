# From a call of a tunable method to the variants that are worth a race.

"One specialisation of a tunable method, and the arguments that it is tuned on."
struct TuningContext
    definition::Definition
    parts::Parts
    loops::Vector{Loop}
    types::String
    arguments::Tuple
    method::Method
    "The specialisation of the method's body, and its arguments."
    instance::Core.MethodInstance
    body_arguments::Vector{Any}
end

function context_of(@nospecialize(f::Any), @nospecialize(arguments::Tuple))::TuningContext
    applicable(f, arguments...) || throw(MethodError(f, arguments))
    parameters(method::Method, from::Int) = string(Base.unwrap_unionall(method.sig).parameters[from:end])
    method = which(f, Base.typesof(arguments...))
    finder = invokelatest(applicable, definition_of, f, arguments...) ? which(definition_of, Base.typesof(f, arguments...)) : nothing
    # A method that is newer than its finder was defined again without the macro.
    if finder === nothing || parameters(method, 2) != parameters(finder, 3) || method.primary_world > finder.primary_world
        throw(ArgumentError("the method of $f for these arguments was not defined with @tunable"))
    end
    definition, key, values = invokelatest(definition_of, f, arguments...)::Tuple{Definition,Type,Vector{Any}}
    parts = parts_of(definition.mod, definition.written)
    loops = Loop[]
    rewrite_loops(loop -> (push!(loops, loop); nothing), parts.body)
    instance = instance_for(Core.eval(definition.mod, body_method(definition, parts)), Base.typesof(values...), Base.get_world_counter())
    instance === nothing && throw(ArgumentError("these arguments leave a type parameter of $f undefined"))
    return TuningContext(definition, parts, sort!(loops; by=each -> each.number), describe(key), arguments, method, instance, values)
end

outlined(context::TuningContext, numbers::Union{Vector{Int},Nothing})::Union{Outlined,String} = invokelatest(outlined, context.instance, Base.get_world_counter(), numbers)

"The nests that looptune can compile, with their addresses, or why there is none."
function compilable(context::TuningContext, numbers::Union{Vector{Int},Nothing})::Union{Tuple{Outlined,Vector{Ptr{Cvoid}}},String}
    cut = outlined(context, numbers)
    cut isa String && return cut
    try
        return cut, load_library(cut, unhinted(cut))
    catch problem
        problem isa Declined || rethrow()
        fit = length(cut.nests) == 1 ? Int[] : Int[nest.number for nest in cut.nests if !(compilable(context, [nest.number]) isa String)]
        return isempty(fit) || length(fit) == length(cut.nests) ? "the loop at line $(cut.loops[1].line): $(problem.reason)" : compilable(context, fit)
    end
end

is_builtin(mod::Module)::Bool = Base.moduleroot(mod) in (Core, Base, LoopTune)
is_builtin(@nospecialize(type::DataType))::Bool =
    !(type <: Union{Function,Type}) && is_builtin(parentmodule(type)) && all(each -> each isa DataType ? is_builtin(each) : !(each isa Type), type.parameters)

function uses_only_builtins(mod::Module, @nospecialize(ex::Any))::Bool
    ex isa GlobalRef && return !isdefined(ex.mod, ex.name) || is_builtin(Base.binding_module(ex.mod, ex.name))
    ex isa Expr || return true
    ex.head === :macrocall && ex.args[1] isa Symbol && !uses_only_builtins(mod, GlobalRef(mod, ex.args[1])) && return false
    return all(each -> uses_only_builtins(mod, each), ex.args)
end

"""
Whether the method's text and its winner's `types` say all that it computes. Loopinfo is looked up by those alone, and a
width that is exact for one callee, or one type of a keyword, would reorder a floating-point sum with another.
"""
function is_self_contained(context::TuningContext)::Bool
    (; definition, parts) = context
    statements = Base.uncompressed_ir(context.instance.def::Method).code
    return length(parts.key.args) == 1 + length(parts.names) + length(parts.variables) &&
           !any(each -> Meta.isexpr(each, (:parameters, :..., :tuple)), parts.call.args) &&
           all(each -> is_builtin(typeof(each)) && !(each isa Type), context.body_arguments) &&
           all(each -> uses_only_builtins(definition.mod, each), Any[definition.written; statements])
end

function nominations_for(context::TuningContext, @nospecialize(plain::Function), options::Options)::Nominations
    loaded = compilable(context, nothing)
    loaded isa String && return untunable(loaded)
    cut, addresses = loaded
    obstacles = cut.program.obstacles
    # Julia could no longer infer what the method returns.
    calls_itself(node::Node) = node.head === :invoke && instance_of(node) isa Core.MethodInstance && instance_of(node).def === context.method
    any(block -> any(calls_itself, block.nodes), cut.program.blocks) && return untunable("it calls itself; put the loops in a method of their own")
    ran, calls = invokelatest(record, cut, addresses, Base.typesof(context.body_arguments...), context.body_arguments)
    isempty(ran) && return untunable(isempty(obstacles) ? "on these arguments no loop of it runs" : obstacles[1])
    length(ran) < length(cut.nests) && (cut = outlined(context, ran)::Outlined)
    unsure = invokelatest(first_unfused, cut.program, context.instance, Base.get_world_counter())
    unsure === nothing || pushfirst!(obstacles, "Julia does not fuse every muladd in $unsure, so looptune's code might round otherwise")
    found = nominate(cut, calls, unsure === nothing, is_self_contained(context), options)
    return isempty(found.reason) && !isempty(obstacles) ? Nominations(found.nominees, found.advice, obstacles[1], found.is_tunable) : found
end
