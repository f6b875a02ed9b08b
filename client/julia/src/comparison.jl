# Finding what differs in the results of two versions of a method.

"Floating-point arrays that differ, as pairs of the expected and the actual values."
const Differences = Vector{NTuple{2,Vector{Float64}}}

"Adds the floating-point values that differ to `found`. Returns false if anything else differs."
function collect_differences!(found::Differences, @nospecialize(expected::Any), @nospecialize(actual::Any), seen::Base.IdSet{Any}=Base.IdSet{Any}())::Bool
    expected === actual && return true
    typeof(expected) === typeof(actual) || return false
    expected isa AbstractFloat && return collect_differences!(found, [expected], [actual], seen)
    # Its address differs between two copies.
    expected isa MemoryRef && return Core.memoryrefoffset(expected) == Core.memoryrefoffset(actual) && collect_differences!(found, expected.mem, actual.mem, seen)
    ismutable(expected) && expected in seen && return true
    ismutable(expected) && push!(seen, expected)
    # These two have fields that are never set.
    expected isa BitArray && return expected == actual
    expected isa Dict && return collect_differences!(found, collect(expected), collect(actual), seen)
    if expected isa Union{Array,Memory}
        size(expected) == size(actual) || return false
        if eltype(expected) <: AbstractFloat
            isequal(expected, actual) || push!(found, (vec(Float64.(expected)), vec(Float64.(actual))))
            return true
        end
        eltype(expected) <: Integer && return isequal(expected, actual)
        return all(at -> !(isassigned(expected, at) && isassigned(actual, at)) || collect_differences!(found, expected[at], actual[at], seen), eachindex(expected))::Bool
    end
    return nfields(expected) > 0 && all(1:nfields(expected)) do at
        !(isdefined(expected, at) && isdefined(actual, at)) || collect_differences!(found, getfield(expected, at), getfield(actual, at), seen)
    end::Bool
end

"Whether the two are the same in every bit, except that any NaN equals any NaN."
function are_identical(@nospecialize(expected::Any), @nospecialize(actual::Any))::Bool
    found = Differences()
    return collect_differences!(found, expected, actual) && isempty(found)
end

"Whether they differ at most in finite floating-point values, by `tolerance` of each array's largest magnitude."
function are_within(judge::Judge, tolerance::Float64, @nospecialize(expected::Any), @nospecialize(actual::Any))::Bool
    found = Differences()
    collect_differences!(found, expected, actual) || return false
    (isempty(found) || tolerance == 0) && return isempty(found)
    return get(ask(judge, (arrays=[[base64encode(side) for side in pair] for pair in found],)), "error", Inf) <= tolerance
end

"The result and the arguments after one call on a copy of them."
function outcome_of(@nospecialize(f::Function), @nospecialize(arguments::Tuple))::Tuple
    copied = deepcopy(arguments)
    return (invokelatest(f, copied...), copied)
end
