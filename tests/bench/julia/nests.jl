# Eight ordinary functions, and the arguments that they are measured on.
@tunable function matmul!(C, A, B)
    @inbounds for i in axes(A, 1), j in axes(B, 2)
        s = zero(eltype(C))
        for k in axes(A, 2)
            s += A[i, k] * B[k, j]
        end
        C[i, j] = s
    end
    return C
end

@tunable function conv2!(out, img, ker)
    @inbounds for j in axes(out, 2), i in axes(out, 1)
        s = zero(eltype(out))
        for q in axes(ker, 2), p in axes(ker, 1)
            s += img[i+p-1, j+q-1] * ker[p, q]
        end
        out[i, j] = s
    end
    return out
end

@tunable function pairdist!(D, X)
    @inbounds for j in axes(X, 2), i in axes(X, 2)
        s = zero(eltype(X))
        for k in axes(X, 1)
            s += (X[k, i] - X[k, j])^2
        end
        D[i, j] = sqrt(s)
    end
    return D
end

@tunable function softmax!(y, x)
    m = typemin(eltype(x))
    @inbounds for i in eachindex(x)
        m = max(m, x[i])
    end
    s = zero(eltype(x))
    @inbounds for i in eachindex(x, y)
        y[i] = exp(x[i] - m)
        s += y[i]
    end
    @inbounds for i in eachindex(y)
        y[i] /= s
    end
    return y
end

@tunable function stencil!(v, u)
    @inbounds for j in 2:size(u, 2)-1, i in 2:size(u, 1)-1
        v[i, j] = 0.25 * (u[i-1, j] + u[i+1, j] + u[i, j-1] + u[i, j+1])
    end
    return v
end

@tunable function mandel!(out, maxit)
    n, m = size(out)
    @inbounds for j in 1:m, i in 1:n
        c = complex(-2.0 + 3.0 * (i - 1) / n, -1.2 + 2.4 * (j - 1) / m)
        z = zero(c)
        it = 0
        while it < maxit && abs2(z) <= 4.0
            z = z * z + c
            it += 1
        end
        out[i, j] = it
    end
    return out
end

@tunable function bcast!(y, a, x)
    @. y = a * x / (1 + abs(x))
    return y
end

@tunable function fir!(y, x, h)
    for i in 1:length(y)
        s = zero(eltype(y))
        for k in 1:length(h)
            s += h[k] * x[i+k-1]
        end
        y[i] = s
    end
    return y
end

"With `n` of 1 they are tiny."
function cases(n::Int=32)
    random = Random.Xoshiro(1)
    F, big = Float32, 4 * n^2
    return [:matmul! => (zeros(3n, 3n), rand(random, 3n, 3n), rand(random, 3n, 3n)),
            :conv2! => (zeros(F, 4n, 4n), rand(random, F, 4n + 4, 4n + 4), rand(random, F, 5, 5)),
            :pairdist! => (zeros(4n, 4n), rand(random, cld(n, 2), 4n)),
            :softmax! => (zeros(F, big), randn(random, F, big)),
            :stencil! => (zeros(4n, 4n), rand(random, 4n, 4n)),
            :mandel! => (zeros(Int, 2n, 2n), n == 1 ? 3 : 100),
            :bcast! => (zeros(F, big), 1.5f0, randn(random, F, big)),
            :fir! => (zeros(F, big), rand(random, F, big + n - 1), rand(random, F, n))]
end
