# julia generated.jl FIRST LAST: forces guards and nest hints onto the methods of those seeds, and compares each with
# plain Julia: results, exceptions and all memory. It needs looptune and no daemon, and exits with 1 on a difference.
using LoopTune, Random
using LoopTune: Variant, Declined
include("generator.jl")

const CALLS = 24
const GUARDS = "guard(no_overlap) guard(checks)"
const OUTER = ("outer_vectorize(8)", "outer_vectorize(16)", "outer_vectorize(4)", "outer_jam(2)", "outer_jam(4)", "outer_interchange(enable)", "outer_tile(8)")
const INNERMOST = ("outer_vectorize(8)", "outer_vectorize(16)", "vectorize_width(8) interleave_count(2)", "unroll_count(3)", "search_vectorize(8)")

"Hints on the deepest nest, from the boldest to none."
function attempts(cut::LoopTune.Outlined, random::Xoshiro)
    depth(loop) = 1 + maximum((depth(each) for each in cut.loops if each.parent == loop.mark); init=0)
    root = argmax(depth, shuffle(random, filter(loop -> loop.parent == 0, cut.loops)))
    hint() = "$GUARDS $(rand(random, depth(root) > 1 ? OUTER : INNERMOST))"
    below = filter(loop -> loop.parent == root.mark, cut.loops)
    tries = [Dict(root.mark => hint()), Dict(root.mark => GUARDS), Dict{Int,String}()]
    if !isempty(below) && rand(random, Bool)
        pushfirst!(tries, Dict(root.mark => GUARDS, rand(random, below).mark => "guard(enclosed) $(rand(random, ("outer_vectorize(8)", "outer_jam(2)", "unroll_count(2)")))"))
    end
    return [merge(LoopTune.unhinted(cut).clauses, each) for each in tries]
end

function outcome(@nospecialize(f), @nospecialize(arguments))
    result = try
        invokelatest(f, arguments...)
    catch problem
        problem
    end
    return Any[result, arguments]
end

"Returns what became of the seed's method, and how many of its calls threw."
function try_method(seed::Int)
    random = Xoshiro(seed)
    type, text = generate(random)
    views = rand(random) < 0.3
    plain = Core.eval(Main, Meta.parse("function plain$seed$SIGNATURE\n$text\nend"))
    tunable = Core.eval(Main, Meta.parse("@tunable function tunable$seed$SIGNATURE\n$text\nend"))
    context = invokelatest(LoopTune.context_of, tunable, arguments_of(type, views, Xoshiro(0)))
    cut = LoopTune.outlined(context, nothing)
    cut isa String && return (:not_outlined, 0)
    invokelatest(LoopTune.first_unfused, cut.program, context.instance, Base.get_world_counter()) !== nothing && return (:not_outlined, 0)
    for clauses in attempts(cut, random)
        variant = try
            LoopTune.compile_library(cut, Variant(; clauses))
        catch problem
            problem isa Declined || rethrow()
            if contains(problem.reason, "looptune-worker failed")
                println("seed $seed: $clauses: $(problem.reason)\n$text")
                return (:different, 0)
            end
            continue
        end
        types = Base.typesof(context.body_arguments...)
        closure = invokelatest(LoopTune.closure_with, cut, LoopTune.load_library(cut, variant), types, invokelatest(Base.infer_return_type, plain, Base.typesof(context.arguments...)))
        rm(LoopTune.library_file(variant))
        thrown = 0
        for call in 1:CALLS
            expected = outcome(plain, arguments_of(type, views, Xoshiro(seed * CALLS + call)))
            arguments = arguments_of(type, views, Xoshiro(seed * CALLS + call))
            actual = Any[outcome(closure, (arguments..., 0))[1], arguments]
            thrown += expected[1] isa Exception
            LoopTune.are_identical(expected, actual) && continue
            println("seed $seed, call $call, $type, $clauses\n$text\nexpected $(first(repr(expected[1]), 300))\nfound $(first(repr(actual[1]), 300))")
            return (:different, thrown)
        end
        hints = join(values(clauses))
        return (isempty(hints) ? :unhinted : hints == GUARDS ? :guarded : :hinted, thrown)
    end
    return (:declined, 0)
end

outcomes = [try_method(seed) for seed in parse(Int, ARGS[1]):parse(Int, ARGS[2])]
counts = [kind => count(each -> each[1] === kind, outcomes) for kind in (:hinted, :guarded, :unhinted, :declined, :not_outlined, :different)]
println(join(("$kind=$number" for (kind, number) in counts), " "), " thrown=", sum(last, outcomes))
exit(last(counts).second == 0 ? 0 : 1)
