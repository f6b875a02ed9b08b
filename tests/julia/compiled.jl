# The tests of winners that looptune compiles. Part of runtests.jl.

"Whether this call goes through compiled nests."
function runs_compiled(f, arguments...)
    invokelatest(f, deepcopy(arguments)...)
    sites = LoopTune.sites_in(invokelatest(which, f, Base.typesof(arguments...)))
    return any(choice.world == Base.get_world_counter() && choice.closure !== nothing for site in sites for choice in values(site.choices))
end

function outcome(f, arguments...)
    copied = deepcopy(arguments)
    return (try invokelatest(f, copied...) catch problem; problem end, copied)
end

agree(one, other, arguments...) = LoopTune.are_identical(outcome(one, arguments...), outcome(other, arguments...))

"Defines the method as tunable, and again as plain with `plain_` before its name."
macro both(method)
    plain = deepcopy(method)
    call = plain.args[1]
    call = call.head === :where ? call.args[1] : call
    call.args[1] = Symbol(:plain_, call.args[1])
    return esc(Expr(:toplevel, plain, Expr(:macrocall, Symbol("@tunable"), __source__, method)))
end

@noinline weigh(weight, x) = weight * x

@both function fir!(y, x, h)
    for i in eachindex(y)
        total = zero(eltype(y))
        for (k, weight) in enumerate(h)
            total += weigh(weight, x[i+k-1])
        end
        y[i] = total
    end
    return y
end

@both function distances(::Type{T}, points::Matrix{F}; scale=1) where {T,F}
    out = Matrix{T}(undef, size(points, 2), size(points, 2))
    for j in axes(out, 2), i in axes(out, 1)
        total = zero(F)
        for k in axes(points, 1)
            total += (points[k, i] - points[k, j])^2
        end
        out[i, j] = scale * sqrt(total)
    end
    return out
end

@both gaussian(x, width) = @. exp(-(x / width)^2)

@both applied!(f, y, x) = y .= f.(x)

label(_) = "old"

@tunable function labelled!(y, A, anything)
    for i in axes(A, 1)
        total = zero(eltype(A))
        for j in axes(A, 2)
            total += A[i, j]
        end
        y[i] = total
    end
    return label(anything[1])
end

@tunable function folded(op, a)
    total = zero(eltype(a))
    @loopinfo vectorize=false for i in eachindex(a)
        total = op(total, a[i])
    end
    return total
end

@tunable function half_fused!(y, A, p, q)
    for i in axes(A, 1), j in axes(A, 2)
        y[i] += muladd(p, q, A[i, j])
    end
    return y
end

@both function scaled_sums!(y, A, p, q)
    for i in axes(A, 1)
        total = zero(eltype(A))
        for j in axes(A, 2)
            total = muladd(A[i, j], p, total)
        end
        y[i] = total
    end
    return finished(p, q, -0.3)
end

finished(p, q, rest) = rest

@tunable function clamped!(y, A)
    for i in axes(A, 1), j in axes(A, 2)
        y[i] += muladd(clamp(A[i, j], -3.0, 3.0), 0.1, -0.3)
    end
    return y
end

@both function through_pointer(A, k)
    weights, marks = [k, 2k], falses(size(A, 1))
    sums = zeros(size(A, 1))
    for i in 1:(rows = size(A, 1))
        total = 0.0
        for j in axes(A, 2)
            total += A[i, j] * GC.@preserve weights unsafe_load(pointer(weights), 2)
        end
        sums[i] = total
    end
    return sums, marks, Dict(1 => rows)
end

allocations(f::F, arguments) where {F} = @allocations f(arguments...)

@testset "a compiled winner" begin
    y, x, h = zeros(Float32, 200), rand(Float32, 239), rand(Float32, 40)

    @testset "needs no @inbounds, and is reported in the user's names" begin
        printed = IOBuffer()
        verdict = invokelatest(LoopTune.tune, fir!, y, x, h; io=printed)
        @test verdict.kind === :faster && isempty(verdict.classes)
        @test occursin(r"line \d+, for i: outer_vectorize\(\d+\).*when `y` overlaps neither `h` nor `x`"s, String(take!(printed)))
        @test runs_compiled(fir!, y, x, h) && agree(fir!, plain_fir!, y, x, h)
        @test tune(fir!, y, x, h).changes == verdict.changes
        @test invokelatest(Base.infer_return_type, fir!, Base.typesof(y, x, h)) === Vector{Float32}
        @test last([invokelatest(allocations, fir!, (y[1:2], x, h)) for _ in 1:2]) == 0
    end

    @testset "throws as the plain method does, and takes arguments that overlap" begin
        @test outcome(fir!, y, x[1:190], h)[1] isa BoundsError && agree(fir!, plain_fir!, y, x[1:190], h)
        @test agree(fir!, plain_fir!, x, x, h) && agree(fir!, plain_fir!, y, x, y[1:0])
        shifted(f) = (all = copy(x); invokelatest(f, Base.wrap(Array, memoryref(all.ref, 9), (200,)), all, h); all)
        @test shifted(fir!) == shifted(plain_fir!)
    end

    @testset "is safe among threads and collections" begin
        expected = plain_fir!(copy(y), x, h)
        tasks = map(1:4) do task
            Threads.@spawn all(1:200) do round
                round % 50 == task && GC.gc(false)
                invokelatest(fir!, zeros(Float32, 200), copy(x), copy(h)) == expected
            end
        end
        @test Threads.nthreads() > 1 && all(fetch, tasks)
    end

    @testset "gives way to the plain method once a callee has changed" begin
        @eval unrelated() = 1
        @test runs_compiled(fir!, y, x, h)
        @eval @noinline weigh(weight, x) = weight - x
        @test !runs_compiled(fir!, y, x, h) && agree(fir!, plain_fir!, y, x, h)
        @test !tune(fir!, y, x, h).stored && runs_compiled(fir!, y, x, h) && agree(fir!, plain_fir!, y, x, h)
    end

    @testset "takes views, complex numbers, types and keywords, and may allocate" begin
        views = (view(zeros(ComplexF64, 99), 3:66), view(rand(ComplexF64, 120), 2:110), view(rand(50), 1:40))
        @test tune(fir!, views...).kind === :faster && runs_compiled(fir!, views...) && agree(fir!, plain_fir!, views...)
        points = rand(40, 64)
        @test any(contains(r"for [ij]: outer_vectorize"), tune(distances, Float32, points).changes)
        @test runs_compiled(distances, Float32, points) && agree(distances, plain_distances, Float32, points)
        @test invokelatest(distances, Float64, points; scale=0.5) == plain_distances(Float64, points; scale=0.5)
    end

    @testset "has Julia's own exp in a broadcast" begin
        numbers = [randn(1000) .* 20; NaN; Inf; 0.0; 54.4; 1e-200]
        @test tune(gaussian, numbers, 2.0).kind === :faster && runs_compiled(gaussian, numbers, 2.0)
        @test agree(gaussian, plain_gaussian, numbers, 2.0) && agree(gaussian, plain_gaussian, [3.0], 2.0)
    end

    @testset "dispatches in its caller's world" begin
        arguments = (zeros(64), rand(64, 40), Any[1])
        @test tune(labelled!, arguments...).kind === :faster && invokelatest(labelled!, arguments...) == "old"
        @eval label(::Int) = "new"
        @test invokelatest(labelled!, arguments...) == "new" && runs_compiled(labelled!, arguments...)
    end

    @testset "is specialised on a function that the method only passes on" begin
        arguments = (exp, zeros(Float32, 512), rand(Float32, 512))
        @test tune(applied!, arguments...).kind === :faster && runs_compiled(applied!, arguments...) && agree(applied!, plain_applied!, arguments...)
        @test agree(applied!, plain_applied!, abs2, arguments[2:end]...)
    end

    @testset "is not used with another function as its argument" begin
        reals = [2.0f0^24; fill(0.5f0, 2047)]
        integral(total, x) = reinterpret(Float32, reinterpret(Int32, total) ⊻ reinterpret(Int32, x))
        @test tune(folded, (total, x) -> total + x, rand(Int32, 2048)).hints == []
        tune(folded, integral, reals)
        @test invokelatest(folded, +, reals) === 2.0f0^24
    end

    @testset "is not made where Julia rounds a muladd twice" begin
        @test occursin("does not fuse every muladd", tune(half_fused!, zeros(64), rand(64, 40), 0.1, 0.7).reason)
        @test occursin("does not fuse every muladd", tune(clamped!, zeros(64), rand(64, 40)).reason)
        arguments = (zeros(64), rand(64, 40), 3.0, 0.1)
        @test tune(scaled_sums!, arguments...).kind === :faster && runs_compiled(scaled_sums!, arguments...)
        @eval finished(p, q, rest) = (muladd(p, q, rest), p * q)
        @test !runs_compiled(scaled_sums!, arguments...) && agree(scaled_sums!, plain_scaled_sums!, arguments...)
    end

    @testset "keeps what a loop preserves and what its header assigns, and may return bits and tables" begin
        arguments = (rand(64, 40), 1.1)
        @test tune(through_pointer, arguments...).kind === :faster && runs_compiled(through_pointer, arguments...)
        @test agree(through_pointer, plain_through_pointer, arguments...)
    end

    @testset "does not bring back a method that was replaced" begin
        @eval labelled!(y, A, anything) = "replaced"
        @test_throws "not defined with @tunable" tune(labelled!, zeros(64), rand(64, 40), Any[1])
        @test invokelatest(labelled!, 1, 2, 3) == "replaced"
    end
end
