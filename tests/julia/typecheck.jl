# Type-checks the package with Julia's own inference: no name may be undefined, no call may lack a method for the
# inferred types, no method may be unable to return, and none may be ambiguous.
using LoopTune, Test

function faults_in(method::Method)::Vector{String}
    faults = String[]
    for (code, result) in Base.code_typed_by_type(method.sig; optimize=false)
        code.parent.def === method || continue
        result === Union{} && push!(faults, "it can never return")
        type_of(value) = Core.Compiler.widenconst(Core.Compiler.argextype(value, code, Core.Compiler.sptypes_from_meth_instance(code.parent)))
        for (at, statement) in enumerate(code.code)
            if statement isa GlobalRef && !isdefined(statement.mod, statement.name)
                push!(faults, "$(statement.name) is not defined")
            end
            call = Meta.isexpr(statement, :(=)) ? statement.args[2] : statement
            (Meta.isexpr(call, :call) && code.ssavaluetypes[at] === Union{}) || continue
            types = map(type_of, call.args)
            (Union{} in types || types[1] <: Core.Builtin) && continue
            if isempty(Base._methods_by_ftype(Tuple{types...}, -1, Base.get_world_counter()))
                push!(faults, "no method matches $(Tuple{types...})")
            end
        end
    end
    return ["$(method.file):$(method.line): $(method.name): $each" for each in faults]
end

functions = [getglobal(LoopTune, name) for name in names(LoopTune; all=true) if isdefined(LoopTune, name) && getglobal(LoopTune, name) isa Function]
own = unique(method for f in functions for method in methods(f) if method.module === LoopTune && !isdefined(method, :generator))
faults = [reduce(vcat, map(faults_in, own)); string.(detect_ambiguities(LoopTune)); string.(detect_unbound_args(LoopTune))]
foreach(println, faults)
println("$(length(own)) methods checked")
exit(isempty(faults) && !isempty(own) ? 0 : 1)
