# julia race.jl LIBRARY: times the plain methods of nests.jl, the tuned ones, and the same loops in C, in paired rounds.
using Printf, Random

module Tuned
using LoopTune, Random
include("nests.jl")
end

module Plain
using Random
macro tunable(method)
    return esc(method)
end
include("nests.jl")
end

module C
const LIBRARY = ARGS[1]
const D, F = Ptr{Float64}, Ptr{Float32}
matmul!(c, a, b) = @ccall LIBRARY.matmul(c::D, a::D, b::D, size(a, 1)::Int, size(b, 2)::Int, size(a, 2)::Int)::Cvoid
conv2!(out, image, weights) = @ccall LIBRARY.conv2(out::F, image::F, weights::F, size(out, 1)::Int, size(image, 1)::Int, size(weights, 1)::Int)::Cvoid
pairdist!(d, x) = @ccall LIBRARY.pairdist(d::D, x::D, size(x, 2)::Int, size(x, 1)::Int)::Cvoid
softmax!(y, x) = @ccall LIBRARY.softmax(y::F, x::F, length(x)::Int)::Cvoid
stencil!(v, u) = @ccall LIBRARY.stencil(v::D, u::D, size(u, 1)::Int)::Cvoid
mandel!(out, most) = @ccall LIBRARY.mandel(out::Ptr{Int}, size(out, 1)::Int, size(out, 2)::Int, most::Int)::Cvoid
bcast!(y, a, x) = @ccall LIBRARY.bcast(y::F, a::Float32, x::F, length(x)::Int)::Cvoid
fir!(y, x, h) = @ccall LIBRARY.fir(y::F, x::F, h::F, length(y)::Int, length(h)::Int)::Cvoid
end

const ROUNDS = 201
median(values) = sort(values)[cld(end, 2)]
geomean(values) = exp(sum(log, values) / length(values))

@noinline function nanoseconds(f::F, arguments::Tuple, calls::Int) where {F}
    start = time_ns()
    for _ in 1:calls
        Base.donotdelete(@noinline f(arguments...))
    end
    return (time_ns() - start) / calls
end

"For each version, its time in each round."
function race(versions, arguments)
    foreach(f -> nanoseconds(f, arguments, 1), versions)
    calls = ceil(Int, 1e5 / nanoseconds(versions[1], arguments, 10))
    times = [Float64[] for _ in versions]
    for _ in 1:ROUNDS, at in randperm(length(versions))
        nanoseconds(versions[at], arguments, cld(calls, 4))
        push!(times[at], nanoseconds(versions[at], arguments, calls))
    end
    return times
end

output(f, arguments) = (copied = deepcopy(arguments); f(copied...); copied[1])
allocations(f::F, arguments) where {F} = @allocations f(arguments...)

println("method      plain   tuned    in C   of C   same bits   first call   on tiny arrays")
gains, shares = Float64[], Float64[]
for ((name, arguments), (_, tiny)) in zip(Plain.cases(), Plain.cases(1))
    plain, tuned, in_c = (getglobal(each, name) for each in (Plain, Tuned, C))
    first_call = @elapsed(output(tuned, arguments))
    same = isequal(output(plain, arguments), output(tuned, arguments))
    times = race([plain, tuned, in_c], arguments)
    push!(gains, median(times[1] ./ times[2]))
    push!(shares, median(times[3] ./ times[2]))
    small = race([plain, tuned], tiny)
    @printf("%-9s %5.1f us %5.2fx %6.2fx %6.2f   %-9s %8.2f s    %+5.1f ns on %.0f, %d allocations\n", name, median(times[1]) / 1e3, gains[end],
            median(times[1] ./ times[3]), shares[end], same, first_call, median(small[2] .- small[1]), median(small[1]), allocations(tuned, tiny))
    same || exit(1)
end
@printf("geomean %.2fx, the least %.2fx; %.2f of C\n", geomean(gains), minimum(gains), geomean(shares))
