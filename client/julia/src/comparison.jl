# Comparing what two versions of a method leave behind.

"""
0 if the two are identical, where any NaN equals any NaN. If only finite floating-point values differ, the largest
difference relative to its array's largest magnitude. Otherwise `Inf`.
"""
function error_between(@nospecialize(expected::Any), @nospecialize(actual::Any), seen::Base.IdSet{Any}=Base.IdSet{Any}())::Float64
    expected === actual && return 0.0
    typeof(expected) === typeof(actual) || return Inf
    expected isa AbstractFloat && return float_error([expected], [actual])
    ismutable(expected) && expected in seen && return 0.0
    ismutable(expected) && push!(seen, expected)
    if expected isa Union{Array,Memory}
        size(expected) == size(actual) || return Inf
        eltype(expected) <: AbstractFloat && return float_error(expected, actual)
        eltype(expected) <: Integer && return expected == actual ? 0.0 : Inf
        return maximum(eachindex(expected); init=0.0) do at
            isassigned(expected, at) && isassigned(actual, at) ? error_between(expected[at], actual[at], seen) : 0.0
        end
    end
    nfields(expected) == 0 && return Inf
    return maximum(1:nfields(expected)) do at
        isdefined(expected, at) && isdefined(actual, at) ? error_between(getfield(expected, at), getfield(actual, at), seen) : 0.0
    end
end

function float_error(expected::AbstractArray, actual::AbstractArray)::Float64
    difference = magnitude = 0.0
    for (wanted, got) in zip(expected, actual)
        isequal(wanted, got) && continue
        isfinite(wanted) && isfinite(got) || return Inf
        # Zeros of unlike sign differ too.
        difference = max(difference, abs(Float64(wanted) - Float64(got)), floatmin())
        magnitude = max(magnitude, abs(Float64(wanted)), abs(Float64(got)), 1e-290)
    end
    return difference == 0 ? 0.0 : difference / magnitude
end

"The result and the arguments after one call on a copy of them."
function outcome_of(f::Function, arguments::Tuple)::Tuple
    copied = deepcopy(arguments)
    return (invokelatest(f, copied...), copied)
end
