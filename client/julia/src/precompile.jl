# Compiles the package ahead, which would otherwise take most of the time of a first `tune` or of a tuned method's first call.

if Base.generating_output()
    @eval module Samples
    using ..LoopTune
    @tunable function sample(y, x::AbstractVector{T}, k::Int; scale=1) where {T}
        total = zero(T)
        for j in 1:2, i in eachindex(x)
            y[i] = exp(x[i]) * scale + i ÷ k
            total += y[i]
        end
        @inbounds @simd for each in x
            total += each
        end
        y .= x .* total
        return total
    end
    end

    let context = context_of(Samples.sample, (ones(4), ones(4), 2)), cut = outlined(context, nothing)
        hints = Dict{Int,Tuple}(1 => hint_of((), Any[(:width, 4), (:unroll, false)]))
        variants = [Variant(; hints), Variant(; clauses=Dict(1001 => "guard(checks) outer_jam(2) unroll_count(2)"), compiled="0", condition="0")]
        foreach(variant -> (copy_with(context, variant); parse_hint(spell(hints[1]))), variants)
        with_winners(context.definition, context.parts, ["" => variants[1]])
        if cut isa Outlined
            module_of(cut.nests[1], cut.texts[1], cut.program.lines)
            foreach(variant -> report("", Verdict(; kind=:faster, changes=changes_of(variant, cut.loops, context.loops))), variants)
        end
        snapshot = Snapshot()
        add!(snapshot, context.arguments)
        from_json(to_json((; spans=spans_of(snapshot), numbers=[[1.0]], flag=true, text="\n")))
        are_identical(context.arguments, deepcopy(context.arguments))
        mktempdir() do folder
            file = joinpath(folder, "LoopTune.toml")
            write_store(file, [Winner("", "", "", "", "", variant, (1.0, 1.0, 1.0), 0.5) for variant in variants])
            read_store(file)
        end
    end

    for name in names(@__MODULE__; all=true), method in (isdefined(@__MODULE__, name) && getglobal(@__MODULE__, name) isa Function ? methods(getglobal(@__MODULE__, name), @__MODULE__) : ())
        precompile(method.sig)
    end
end
