# `muladd` leaves it to the code generator whether to round once or twice, and Julia's own `exp` is made of it. A nest
# always rounds once, so it is used only where Julia's code does the same.

@noinline image_fuses()::Bool = Intrinsics.have_fma(Float64)

"Whether what Julia compiles now, a package image and the system image all use the CPU's fused instructions."
function all_code_fuses()::Bool
    # Without them, the system image's `exp` gives the next number here.
    return ccall(:jl_cpu_has_fma, Any, (Cint,), 64)::Bool && image_fuses() && invokelatest(exp, 580.625) === 1.452892744824421e252
end

"Makes each `muladd` an `fma`. Returns whether the code now relies on the CPU's having one."
function pin_rounding!(blocks::Vector{Block})::Bool
    found = false
    for block in blocks, node in block.nodes
        callee = callee_of(node)
        if callee === Intrinsics.have_fma && value_of(node.args[2]) !== Float16
            node.head, node.args, found = :value, Any[true], true
        elseif callee === Intrinsics.muladd_float && node.type !== Float16
            node.args[1], found = QuoteNode(Intrinsics.fma_float), true
        end
    end
    return found
end

"""
Whether Julia's machine code for the specialisation fuses each `muladd`. It does so where the product is still in the
block of its sum, and has no other use.
"""
function fuses_throughout(instance::Core.MethodInstance, world::UInt)::Bool
    source = Compiler.typeinf_code(Compiler.NativeInterpreter(world), instance, true)::Core.CodeInfo
    text = llvm_of(instance, source, true)
    uses = Dict{String,Int}()
    foreach(each -> uses[each.match] = get(uses, each.match, 0) + 1, eachmatch(LOCAL_NAME, first(split(text, "\n}\n"))))
    for block in split(first(split(text, "\n}\n")), "\n\n")
        products = String[each[1] for each in eachmatch(r"^  (%.*) = fmul contract "m, block)]
        sums = collect(eachmatch(r" = f(?:add|sub) contract (.*)", block))
        # Its definition counts as one.
        is_fused(name::RegexMatch) = name.match in products && uses[name.match] == 2
        (length(sums) == length(products) && all(sum -> count(is_fused, eachmatch(LOCAL_NAME, sum[1])) == 1, sums)) || return false
    end
    return true
end
