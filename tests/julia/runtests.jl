# Run by e2e/test_julia.py, in an empty project and on a scripted clock. Where a test needs a winner, the loop's own
# hint keeps LLVM from vectorising.
using InteractiveUtils, LoopTune, Random, Test
include("scripted_clock.jl")

ir_of(f, arguments...; optimize=false) =
    sprint(io -> invokelatest(code_llvm, io, f, Base.typesof(arguments...); raw=true, dump_module=true, optimize))
tune(arguments...; options...) = invokelatest(LoopTune.tune, arguments...; io=devnull, options...)
asks_for(hint::Tuple, ir) = all(node -> !(node isa Tuple && node[end] isa Int) || occursin("!{!\"$(node[1])\", i64 $(node[2])}", ir), hint)

"The sum of products."
@tunable function dot(a, b)
    sum = widen(widen(zero(eltype(a))))
    @loopinfo vectorize=false unroll=false @inbounds for i in eachindex(a, b)
        sum += oftype(sum, a[i]) * b[i]
    end
    return sum
end

@tunable function total(a)
    sum = zero(eltype(a))
    @inbounds for x in a
        sum += x
    end
    return sum
end

@tunable function simd_total(a)
    sum = zero(eltype(a))
    @loopinfo vectorize=false @simd for i in eachindex(a)
        sum += @inbounds a[i]
    end
    return sum
end

struct Image{T}
    gain::T
    pixels::Array{T,3}
end
const OFFSETS = Int16[1, 2, 3]

@tunable function brighten!(image::Image, (low, high)::Tuple, ::Val{N}; step=Int16(1)) where {N}
    pixels = image.pixels
    @inbounds for k in axes(pixels, 3), j in axes(pixels, 2)
        offset = OFFSETS[k]
        @loopinfo vectorize=false for i in axes(pixels, 1)
            pixels[i, j, k] = clamp(pixels[i, j, k] * image.gain + offset + step, low, high) >> N
        end
    end
    return image
end

@tunable function doubled(a)
    out = similar(a)
    @loopinfo vectorize=false @inbounds for i in eachindex(a)
        out[i] = a[i] + a[i]
    end
    return out
end

# The look-up leaves nothing but its check, which keeps the sum from being vectorised.
@tunable function looked_up(a, table)
    sum = 0x00
    for i in eachindex(a)
        sum += a[i] + 0x00 * table[a[i]+1]
    end
    return sum
end

@tunable allocating(n) = (all = Vector{Int}[]; for i in 1:n; push!(all, [i]); end; all)
@tunable dispatching(a) = (sum = 0; for x in a; sum += x; end; sum)
@noinline apart(x) = length(string(x))
@tunable calling(a) = (sum = 0; for x in a; sum += apart(x); end; sum)
@tunable waves(a) = (sum = 0.0; for x in a; sum += sin(x); end; sum)
@tunable loopless(a) = a[1]
@tunable halving(a, n) = n == 0 ? 0.0 : (sum = 0.0; for x in a; sum += x; end; sum + halving(a, n ÷ 2))
loopless(a::Vector{Int}) = 0

function by_hand(a, ::Val{N}) where {N}
    sum = 0
    @loopinfo unroll=N interleave=2 for x in a
        x == 3 && continue
        sum += x
    end
    return sum
end

wide(a) = (sum = Int32(0); @loopinfo width=16 for x in a; sum += x; end; sum)
growing(a) = (@loopinfo unroll=2 for x in a; x > 0 && push!(a, x - 1); end; a)
@tunable counting(n) = (sum = 0; for _ in 1:0; sum += n; end; sum)

Random.seed!(1)
bytes = rand(Int8, 768)

include("compiled.jl")

@testset "LoopTune" begin
    @testset "a winner is used by its own specialisation alone" begin
        before = dot(bytes, bytes)
        printed = IOBuffer()
        verdict = invokelatest(LoopTune.tune, dot, bytes, bytes; io=printed)
        @test verdict.kind === :faster && isempty(verdict.classes) && verdict.interval[1] <= verdict.speedup <= verdict.interval[2]
        @test occursin(r"faster: .* bit-identical\n *line 14, for i: @loopinfo .*width=\d+", String(take!(printed)))
        @test asks_for(only(verdict.hints).second, ir_of(dot, bytes, bytes))
        @test occursin(r"<\d+ x i8>", ir_of(dot, bytes, bytes; optimize=true))
        @test !occursin("vectorize.width", ir_of(dot, Int16[1], Int16[1]))
        @test invokelatest(dot, bytes, bytes) === before
        @test tune(dot, bytes, bytes).stored
        @test occursin("sum of products", string(@doc dot))
    end

    @testset "floating point is reordered only with permission" begin
        # In order, every half is rounded away. Random numbers can have the same sum in two orders.
        reals = [2.0f0^24; fill(0.5f0, 2047)]
        verdict = tune(total, reals)
        @test isempty(verdict.classes) && any(startswith("allow=(:reassoc,)"), verdict.advice)
        @test invokelatest(total, reals) === foldl(+, reals)
        @test tune(total, reals; allow=:reassoc).classes == ["reassoc"]
        @test tune(total, reals; allow=:reassoc, tolerance=0).classes == []
        @test tune(simd_total, reals).classes == ["reassoc"]
        @test occursin("julia.simdloop", ir_of(simd_total, reals))
    end

    @testset "structs, ranks, tuples, Val, constants and results that are allocated" begin
        image = Image(Int16(2), rand(Int16(0):Int16(99), 256, 4, 3))
        before = copy(image.pixels)
        limits = (Int16(0), Int16(150))
        verdict = tune(brighten!, image, limits, Val(1))
        @test (verdict.kind, verdict.reason) == (:faster, "")
        @test image.pixels == before
        @test runs_compiled(brighten!, image, limits, Val(1))
        @test !tune(brighten!, image, limits, Val(2)).stored
        @test tune(doubled, bytes).kind === :faster
    end

    @testset "what stands in the way is the reason" begin
        @test occursin(r"line \d+ allocates", tune(allocating, 100).reason)
        @test occursin(r"line \d+ dispatches dynamically on \+", tune(dispatching, Any[1, 2.0]).reason)
        @test occursin("calls apart, which ", tune(calling, [1, 2, 3]).reason)
        @test tune(counting, 3).kind === :not_tunable
        @test tune(waves, rand(100)).kind !== :not_tunable
        @test occursin("no loop of it", tune(loopless, [1.0]).reason)
        @test occursin("calls itself", tune(halving, [1.0, 2.0], 4).reason)
        verdict = tune(looked_up, rand(UInt8, 4096), rand(UInt8, 256))
        @test occursin("bounds checks hold it back", verdict.reason * join(verdict.advice))
    end

    @testset "a small win must hold on a core of its own, and a win needs a steady control" begin
        judged(alone; control=1.0) = LoopTune.with_judge() do judge
            variant = (eligible=true, ivdep=false, reassoc=false, hints=1, claimed=1.0)
            reply = LoopTune.ask(judge, (minGain=0.03, seconds=100, secondsPerArm=1e-4, placements=4, variants=[variant]))
            while reply isa Dict
                # Only a heat that decides has a control.
                times, rounds = length(reply["arms"]) == 3 ? [1, control, 1 / 1.2] : [1, 1 / alone], Int(reply["rounds"])
                reply = LoopTune.ask(judge, (times=fill.(times, rounds), probes=fill(2e-6, rounds), quickest=2e-6))
            end
            return only(reply)
        end
        @test judged(1.2)["selected"]
        @test !judged(0.92)["wins"] && judged(0.92)["speedup"][2] ≈ 0.92
        @test !judged(1.2; control=1.1)["wins"] && judged(1.2; control=1.1)["noisy"]
        heat = LoopTune.heat(LoopTune.timer_for([Function[total]], (rand(Float32, 512),), false), [Function[total], Function[total]], 9, 9)
        @test length.(heat.times) == [9, 9] && length(heat.probes) == 9 && heat.quickest <= minimum(heat.probes) * 1.001
    end

    @testset "each array is held to the tolerance by itself" begin
        within(tolerance, small) = LoopTune.with_judge(judge -> LoopTune.are_within(judge, tolerance, ([1e9], [1.0f0]), ([1e9 + 1], [small])))
        @test within(1e-3, 1.0001f0) && !within(1e-3, 1.1f0) && !within(1e-3, NaN32) && !within(0.0, 1.0f0)
        @test LoopTune.are_identical([NaN], [-NaN]) && !LoopTune.are_identical([0.0], [-0.0])
    end

    @testset "mistakes" begin
        @test_throws "not defined with @tunable" tune(sum, bytes)
        @test_throws "not defined with @tunable" tune(loopless, [1])
        @test_throws "allow takes" tune(total, bytes; allow=:anything)
        @test_throws BoundsError tune(looked_up, [0x01], [0x01]; retune=true)
        @test_throws "needs a method's definition" @macroexpand @tunable x = 1
        @test_throws "must be a power of two" @macroexpand @loopinfo width=3 for _ in 1:2 end
        @test_throws "has no option" @macroexpand @loopinfo speed=3 for _ in 1:2 end
        @test_throws "needs a for or while loop" @macroexpand @loopinfo unroll=3 x = 1
        @test_throws "not a loop hint" LoopTune.parse_hint("Expr(:loopinfo, exit(3))")
    end

    @testset "@loopinfo takes type parameters, and survives continue" begin
        for count in (3, 5)
            @test asks_for(((Symbol("llvm.loop.unroll.count"), count), (Symbol("llvm.loop.interleave.count"), 2)), ir_of(by_hand, [1], Val(count)))
        end
        @test by_hand([1, 3, 5], Val(3)) == 6
        @test occursin("<16 x i32>", ir_of(wide, Int32[1]; optimize=true))
        @test growing([3]) == [3, 2, 1, 0]
    end
end
