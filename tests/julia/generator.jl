# Writes Julia methods from a seed. Each takes the same arguments, and most can fail a check of some kind.

const ELEMENTS = (Float64, Float64, Float32, Float32, Int64, Int32, ComplexF64)
const SIGNATURE = "(y, Y, a, b, A, at, rows, box, n, k)"

mutable struct Box{T}
    total::T
    const scale::T
    values::Vector{T}
end

@noinline blend(p, q) = p * q + p
@noinline element(v, i) = v[i]
@noinline function accumulate_into!(out, from)
    for i in eachindex(from)
        out[i] += from[i]
    end
    return nothing
end

"What an expression may use where it stands."
struct Scope
    random::Xoshiro
    type::DataType
    indices::Vector{String}
    values::Vector{String}
end

pick(scope::Scope, choices...) = choices[rand(scope.random, eachindex(choices))]
inside(scope::Scope; indices=String[], values=String[]) = Scope(scope.random, scope.type, [scope.indices; indices], [scope.values; values])

function index(scope::Scope)
    i, j = rand(scope.random, scope.indices, 2)
    rand(scope.random) < 0.6 && return i
    return pick(scope, "$i + 1", "$i + $j - 1", "$i + $j - 1", "$i - 1", "2 * $i", "n + 1 - $i", "at[$i]", "min($i + 1, n)", "($i + 1) ÷ 2", "mod1($i, 5)", "1")
end

function leaf(scope::Scope)
    !isempty(scope.values) && rand(scope.random) < 0.4 && return rand(scope.random, scope.values)
    isempty(scope.indices) && return pick(scope, "k", "T(3)", "box.scale")
    i, j = index(scope), index(scope)
    rand(scope.random) < 0.8 && return pick(scope, "a[$i]", "a[$i]", "b[$i]", "b[$i]", "A[$i, $j]", "A[$i, $j]", "k", "T(3)")
    return pick(scope, "y[$i]", "Y[$i, $j]", "T($i)", "box.scale", "box.total", "box.values[$i]", "rows[$j][$i]", "element(a, $i)", "(k, T(2), T(5))[mod1($i, 4)]",
                "a.ref.mem[$i]" * (scope.type <: Real ? "" : " * im"))
end

function expression(scope::Scope, depth::Int=2)
    (depth == 0 || rand(scope.random) < 0.15) && return leaf(scope)
    p, q, r = (expression(scope, depth - 1) for _ in 1:3)
    rand(scope.random) < 0.65 && return "($p $(pick(scope, "+", "-", "*", "*")) $q)"
    scope.type <: Complex && return pick(scope, "conj($p)", "T(abs2($p))", "blend($p, $q)", "(real($p) > 0 ? $q : $r)", "($p / 3)", "-($p)")
    common = ("max($p, $q)", "min($p, $q)", "abs($p)", "($p < $q ? $r : $p)", "ifelse($p >= 0, $q, $r)", "blend($p, $q)", "clamp($p, T(-2), T(2))", "($p)^2")
    scope.type <: Integer && return pick(scope, common..., "($p ÷ $q)", "($p % $q)", "($p ÷ T(7))", "($p >> 2)", "xor($p, $q)", "T(Int8($p))", "($p * T(1000003))", "fld($p, k)")
    return pick(scope, common..., "($p / $q)", "sqrt($p)", "sqrt(($p)^2 + T(1))", "exp($p)", "exp($p)", "log($p)", "log(abs($p))", "muladd($p, $q, $r)", "fma($p, $q, $r)",
                "floor($p)", "T(round(Int32, $p))", "tanh($p)")
end

"A loop's header, and the scope of its body."
function header(scope::Scope, i::String)
    v, w = "v$i", "w$i"
    range = pick(scope, "1:n", "1:n", "eachindex(y)", "eachindex(b)", "axes(A, 1)", "axes(A, 2)", "2:n-1", "1:2:n", "n:-1:1", "1:3", "eachindex(a, y)",
                 isempty(scope.indices) ? "1:n" : "1:$(scope.indices[end])")
    rand(scope.random) < 0.75 && return "$i in $range", inside(scope; indices=[i])
    return pick(scope, ("($i, $v) in enumerate($(pick(scope, "a", "b", "view(a, 1:n)")))", inside(scope; indices=[i], values=[v])),
                ("($i, $v, $w) in zip(1:n, a, b)", inside(scope; indices=[i], values=[v, w])),
                ("($v, $w) in zip(a, b)", inside(scope; values=[v, w])),
                ("$v in $(pick(scope, "b", "view(A, :, 1)", "A"))", inside(scope; values=[v])))
end

function statement(scope::Scope)
    value = expression(scope)
    real = scope.type <: Real
    isempty(scope.indices) && return pick(scope, "s += $value", "box.total += $value")
    i, j = scope.indices[1], scope.indices[end]
    rand(scope.random) < 0.7 && return pick(scope, "y[$i] = $value", "y[$j] += $value", "y[$(index(scope))] = $value", "Y[$j, $i] = $value", "Y[$i, $j] += $value", "s += $value")
    test = real ? "$(leaf(scope)) > T(1)" : "real($(leaf(scope))) > 1"
    return pick(scope, "$test && (y[$i] = $value)", "$test && continue; y[$i] = $value", "y[$i] = $value; $test && break", "box.total += $value", "y[at[$j]] += $value",
                real ? "s = max(s, $value)" : "s -= $value", "$test && return (s, $i)", "y[$i] = s; s = $value", "$test && throw(DomainError($i))", "mixed += $value")
end

function nest(scope::Scope)
    outer, one = header(scope, "i")
    inner, two = header(one, "j")
    innermost, three = header(two, "l")
    stored = isempty(one.indices) ? "s +" : "y[i] "
    rand(scope.random) < 0.3 && return "for $outer\n t = zero(T)\n for $inner\n t += $(expression(two))\n end\n $stored= $(expression(inside(one; values=["t"]), 1)) + t\n end"
    dotted = pick(scope, "a .* b .+ k", "y .* k .- a", scope.type <: AbstractFloat ? "exp.(a) ./ (1 .+ abs.(b))" : "a .- b .^ 2")
    return pick(scope,
                "for $outer\n $(statement(one))\n end",
                "for $outer\n $(statement(one))\n $(statement(one))\n end",
                "for $outer, $inner\n $(statement(two))\n end",
                "for $outer\n for $inner\n $(statement(two))\n end\n $(statement(one))\n end",
                "for j in axes(Y, 2), i in axes(Y, 1)\n t = zero(T)\n for l in 1:n\n t += $(expression(inside(scope; indices=["i", "j", "l"])))\n end\n Y[i, j] = t\n end",
                "for $outer, $inner, $innermost\n $(statement(three))\n end",
                "let i = 0\n while (i += 1) <= n\n $(statement(inside(scope; indices=["i"])))\n end\n end",
                "@inbounds for i in eachindex(y, a)\n y[i] = $(expression(inside(scope; values=["a[i]", "y[i]", "a[i]"])))\n end",
                "for I in CartesianIndices(Y)\n Y[I] = $(expression(inside(scope; values=["A[I]", "Y[I]", "A[I]"])))\n end",
                "let u = y, v = a\n for _ in 1:3\n for i in 2:n-1\n u[i] = v[i-1] + v[i+1] * k\n end\n u, v = v, u\n end\n kept = u\n end",
                "for $outer\n push!(notes, s)\n for $inner\n $(statement(two))\n end\n end",
                "for $outer\n for $inner\n $(statement(two))\n end\n push!(notes, s)\n end",
                "let one = Ref(k), other = Ref(s), chosen = one\n for $outer\n one[] += $(expression(one))\n chosen = chosen === one ? other : one\n end\n notes = [chosen]\n end",
                "kept = similar(b)\n for i in eachindex(kept)\n kept[i] = $(expression(inside(scope; indices=["i"])))\n end",
                "for (j, column) in enumerate(eachcol(A))\n y[j] = foldl(+, column; init=k)\n end",
                pick(scope, "y .= $dotted", "kept = $dotted", "Y .= A .* k .+ y", "@views y[1:n] .= a[1:n] .* y[2:n+1]"),
                pick(scope, "accumulate_into!(y, b)", "for _ in 1:2\n accumulate_into!(y, a)\n end"))
end

"The type of the elements, and the statements of a method with the arguments in `SIGNATURE`."
function generate(random::Xoshiro)
    scope = Scope(random, rand(random, ELEMENTS), String[], String[])
    nests = join((nest(scope) for _ in 1:pick(scope, 1, 1, 1, 2, 3)), "\n")
    start = "T = eltype(y)\n s = zero(T)\n mixed = 0\n" * (contains(nests, "kept") ? " kept = y\n" : "") * (contains(nests, "notes") ? " notes = T[]\n" : "")
    return scope.type, start * nests * "\n return (s, mixed$(contains(nests, "kept") ? ", kept" : "")$(contains(nests, "notes") ? ", notes" : ""))"
end

"Arguments that fit most indices, or are too short, overlap, or hold unusual numbers. With `views`, `y`, `b` and `A` are views."
function arguments_of(T::DataType, views::Bool, random::Xoshiro)
    n, mode = rand(random, (0, 1, 3, 8, 17, 33, 40, 70)), rand(random, (:same, :same, :roomy, :roomy, :short, :aliased, :aliased, :unusual))
    unusual = T <: Integer ? T[0, -1, typemin(T), typemax(T)] : T[0, -0.0, NaN, Inf, -Inf, floatmin(real(T)) / 4, floatmax(real(T)), 100, -100]
    signed = rand(random, Bool)
    usual() = T <: Integer ? T(rand(random, signed ? (-9:9) : (1:9))) : signed ? randn(random, T) : rand(random, T) + T(0.01)
    number() = mode === :unusual && rand(random) < 0.1 ? rand(random, unusual) : usual()
    extent() = mode === :short ? max(n + rand(random, -2:2), 0) : mode === :roomy ? 2n + 2 : n
    numbers(sizes...) = T[number() for _ in CartesianIndices(sizes)]
    pool, plane = numbers(8n + 40), numbers(4n + 16, 2n + 8)
    shares() = mode === :aliased && rand(random, Bool)
    function vector(as_view::Bool)
        from, count = (shares() ? pool : copy(reverse(pool))), extent()
        first = rand(random, 1:4)
        return as_view ? view(from, first:first+count-1) : Base.wrap(Array, memoryref(from.ref, first), (count,))
    end
    y, a, b = vector(views), vector(false), vector(views)
    Y = numbers(extent(), extent())
    A = views ? (shares() ? view(Y, 1:size(Y, 1), 1:size(Y, 2)) : view(plane, 2:1+extent(), 1:extent())) : shares() ? Y : numbers(extent(), extent())
    at = Int[rand(random, mode === :short ? (0:n+1) : (1:max(n, 1))) for _ in 1:extent()]
    rows = Vector{Vector{T}}(undef, extent())
    foreach(row -> mode === :short && rand(random) < 0.05 || (rows[row] = shares() ? a : numbers(extent())), eachindex(rows))
    return (y, Y, a, b, A, at, rows, Box(usual(), usual(), vector(false)), n, number())
end
