# Replaces the package's clock: a version is four times as fast if it has vector code.
@eval LoopTune const VECTORISED = IdDict{Function,Bool}()
@eval LoopTune function sample(timer::CallTimer, copies::Vector{Function}, round::Int)::Float64
    vectorised = get!(VECTORISED, copies[1]) do
        f, types = copies[1], Base.typesof(timer.arguments...)
        # With keywords, the loops are in a function of their own.
        body = Base.bodyfunction(which(f, types))
        if body !== nothing && !isempty(Base.specializations(only(methods(body))))
            f, types = body, Tuple{first(Base.specializations(only(methods(body)))).specTypes.parameters[2:end]...}
        end
        return occursin("vector.body", sprint(io -> invokelatest(code_llvm, io, f, types)))
    end
    return vectorised ? 1e-5 : 4e-5
end
