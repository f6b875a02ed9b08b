# Replaces the package's clock: a version is four times as fast if it has vector code, sixteen times with a nest hint's
# lanes, and twice if looptune compiled it at all.
@eval LoopTune begin
    const SPEEDS = IdDict{Function,Int}()

    "With keywords, the loops are in a function of their own."
    keyword_body(method::Method) = isempty(Base.kwarg_decl(method)) ? nothing : Base.bodyfunction(method)

    "The winners that a method's own statements call compiled code for."
    function sites_in(method::Method)::Vector{Site}
        found = Site[]
        visit(ex) = ex isa Expr ? foreach(visit, ex.args) : ex isa QuoteNode ? visit(ex.value) : ex isa Site && push!(found, ex)
        body = keyword_body(method)
        foreach(visit, Base.uncompressed_ir(body === nothing ? method : only(methods(body))).code)
        return found
    end

    function speed_of(f::Function, types::Type)::Int
        sites = sites_in(which(f, types))
        if !isempty(sites)
            any(choice -> choice.closure !== nothing, values(sites[1].choices)) || return 1
            clauses = join(values(sites[1].variant.clauses))
            return contains(clauses, "outer_vectorize") ? 16 : contains(clauses, r"vectorize_width\((?!1\))") ? 4 : 2
        end
        body = keyword_body(which(f, types))
        for instance in (body === nothing ? () : Base.specializations(only(methods(body))))
            isdispatchtuple(instance.specTypes) && ((f, types) = (body, Tuple{instance.specTypes.parameters[2:end]...}))
        end
        return occursin("vector.body", sprint(io -> code_llvm(io, f, types))) ? 4 : 1
    end

    function sample(timer::CallTimer, copies::Vector{Function}, round::Int)::Float64
        return 4e-5 / get!(() -> invokelatest(speed_of, copies[1], Base.typesof(timer.arguments...)), SPEEDS, copies[1])
    end
end
