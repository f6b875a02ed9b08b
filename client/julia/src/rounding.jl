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

"Of a value, what LLVM may come to know on some path: nothing, that it is zero or a power of two, or any number."
@enum Known NOTHING SCALE NUMBER

known_of(@nospecialize(value::Any))::Known = value isa AbstractFloat && (iszero(value) || abs(frexp(value)[1]) == 0.5) ? SCALE : NUMBER

"""
Whether LLVM may fold the product of a `muladd` on some path, which rounds it, and that product may be inexact. It
learns constants from choices, unrolled loops, tests for equality and earlier stores.
"""
function may_fold_product(blocks::Vector{Block})::Bool
    nodes, found, stored = Node[node for block in blocks for node in all_nodes(block)], IdDict{Node,Known}(), IdDict{Any,Known}()
    known(@nospecialize(operand::Any))::Known = operand isa Node ? get(found, operand, NOTHING) : is_constant(operand) ? known_of(value_of(operand)) : NOTHING
    most(operands::Vector{Any})::Known = maximum(known, operands; init=NOTHING)
    changed = true
    raise!(table::IdDict, @nospecialize(key::Any), level::Known) = level > get(table, key, NOTHING) && (table[key] = level; changed = true)
    while changed
        changed = false
        for node in nodes
            callee, operands = callee_of(node), node.args[2:end]
            if node.head in (:phi, :pi, :value, :new) || callee === Core.tuple
                raise!(found, node, most(node.head in (:new, :call) ? operands : node.args))
            elseif callee === Core.ifelse
                raise!(found, node, most(operands[2:end]))
            elseif callee === Core.memoryrefset! || callee === Core.setfield! || callee === Intrinsics.pointerset
                value = operands[callee === Core.setfield! ? 3 : 2]
                raise!(stored, type_of(value), known(value))
            elseif callee === Core.memoryrefget || callee === Intrinsics.pointerref
                raise!(found, node, get(stored, node.type, NOTHING))
            elseif callee === Core.getfield
                raise!(found, node, ismutabletype(type_of(operands[1])) ? get(stored, node.type, NOTHING) : known(operands[1]))
            elseif callee === (===) || callee === Intrinsics.eq_float || callee === Intrinsics.ne_float
                # An integer is often tested against a bound or zero, and seldom becomes a factor.
                foreach(each -> each isa Node && each.type <: AbstractFloat && raise!(found, each, most(operands)), operands)
            elseif callee isa Core.IntrinsicFunction && all(each -> known(each) > NOTHING, operands)
                raise!(found, node, NUMBER)
            end
            node.type === Bool && raise!(found, node, NUMBER)
        end
    end
    return any(node -> callee_of(node) === Intrinsics.muladd_float && known(node.args[2]) == known(node.args[3]) == NUMBER, nodes)
end

"The function with a `muladd` that Julia's code may round twice, if there is one."
function first_unfused(program::Program, method::Core.MethodInstance, world::UInt)::Union{String,Nothing}
    for instance in (program.fuses ? unique([method; program.inlined]) : Core.MethodInstance[])
        ir = typed_code(instance, world)::Compiler.IRCode
        blocks = read_blocks(ir, Any[Node(:argument, Any[], Compiler.widenconst(each), NOWHERE) for each in ir.argtypes])
        (may_fold_product(blocks) || !fuses_throughout(instance, world)) && return instance === method ? "this method" : string((instance.def::Method).name)
    end
    return nothing
end
