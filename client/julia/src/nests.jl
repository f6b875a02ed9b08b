# The nests of one specialisation as LLVM's IR, and the rest of it as a closure that calls them.

"Lends its signature to the code of a nest."
nest_shell(::Ptr{Cvoid}, ::Ptr{Cvoid})::Nothing = nothing

const LOCAL_NAME = r"%(?:\"[^\"]*\"|[-\w$.]+)"

function llvm_of(instance::Core.MethodInstance, source::Core.CodeInfo, optimize::Bool)::String
    options = Base.CodegenParams(; track_allocations=false, code_coverage=false, prefer_specsig=true, debug_info_level=Cint(0),
                                 safepoint_on_entry=false, gcstack_arg=false)
    return InteractiveUtils._dump_function_llvm(instance, source, false, false, true, optimize, :none, options)
end

"The IR with no address spaces, which are for the collector, and with nothing that differs from one process to the next."
function text_of(nest::Nest)::String
    text = llvm_of(Base.method_instance(nest_shell, (Ptr{Cvoid}, Ptr{Cvoid})), nest.code, false)
    text = replace(text, r"^; Function Attrs.*\n^define [^\n]*@jfptr_(?s:.*?)\n}\n"m => "", r" addrspace\(1[0-3]\)" => "", "addrspacecast" => "bitcast",
                   r"@julia_nest_shell_\d+" => "@julia.nest.$(nest.number)", r"^(?:;|source_filename).*| +; preds = .*"m => "",
                   r"private alias ptr, inttoptr.*" => "external global i8")
    numbers = Dict{String,Int}()
    # Julia counts through all that a process compiles.
    renamed(name::AbstractString) = "$(replace(chop(name), r"\d" => "")).$(get!(numbers, name, length(numbers)))\""
    return replace(text, r"[%@]\"[^\"]*#[^\"]*\"" => renamed)
end

"A loop of a nest. `source` is its number in the method's text, or 0 if it has none of its own."
struct MarkedLoop
    mark::Int
    line::Int
    source::Int
    "The mark of the loop around it; 0 if there is none in its nest."
    parent::Int
    "Its own loopinfo lets a compiler reorder floating point that it carries."
    is_relaxed::Bool
end

function permits_reordering(@nospecialize(node::Any))::Bool
    node isa Tuple || return node === SIMD || node === IVDEP
    return length(node) == 2 && contains(string(node[1]), r"vectorize\.(width|enable|predicate)") && node[2] !== 1 && node[2] !== false
end

function loops_of(program::Program, number::Int)::Vector{MarkedLoop}
    cycles = program.regions[number].cycles
    return map(eachindex(cycles)) do index
        cycle = cycles[index]
        own = filter(block -> findlast(each -> block in each.blocks, cycles) == index, collect(cycle.blocks))
        written = Any[each for block in own for node in block.nodes if node.head === :loopinfo for each in node.args]
        marks = Int[each[2] for each in written if is_mark(each)]
        is_relaxed = any(permits_reordering, written) && !all(phi -> phi.type <: Integer, cycle.header.phis)
        parent = findprev(each -> cycle.header in each.blocks, cycles, index - 1)
        return MarkedLoop(number * MARKS_PER_NEST + index, first_line(cycle, program.lines), length(marks) == 1 ? marks[1] : 0,
                          parent === nothing ? 0 : number * MARKS_PER_NEST + parent, is_relaxed)
    end
end

struct Outlined
    program::Program
    nests::Vector{Nest}
    loops::Vector{MarkedLoop}
    texts::Vector{String}
    "Of `texts`, and so of all that the nests compute, their callees included."
    digest::String
end

"Outlines the regions with these numbers, or all that can be. Returns why, if there is none."
function outlined(instance::Core.MethodInstance, world::UInt, numbers::Union{Vector{Int},Nothing})::Union{Outlined,String}
    program = program_of(instance, world)
    program isa String && return program
    nests, loops = Nest[], MarkedLoop[]
    for number in min(length(program.regions), MARKS_PER_NEST - 1):-1:1
        (numbers === nothing || number in numbers) || continue
        own, obstacle = loops_of(program, number), obstacle_to_outlining(program, program.regions[number])
        if isempty(obstacle)
            prepend!(loops, own)
            pushfirst!(nests, outline!(program, number))
        else
            push!(program.obstacles, "the loop at line $(own[1].line) $obstacle")
        end
    end
    isempty(nests) && return isempty(program.obstacles) ? "no loop of it is compiled for these arguments" : program.obstacles[1]
    texts = map(text_of, nests)
    return Outlined(program, nests, loops, texts, bytes2hex(sha256(join(texts)))[1:32])
end

nest_numbers(clauses::Dict{Int,String})::Vector{Int} = sort!(unique(Int[mark ÷ MARKS_PER_NEST for mark in keys(clauses)]))

"The specialisation as a closure that calls each nest at its address. It returns a `result`."
function closure_with(cut::Outlined, addresses::Vector{Ptr{Cvoid}}, @nospecialize(types::Type), @nospecialize(result::Type))::Core.OpaqueClosure
    for (nest, address) in zip(cut.nests, addresses)
        nest.address.args[1] = address
    end
    (; blocks, arguments, lines) = cut.program
    for block in blocks
        filter!(node -> node.head !== :loopinfo || !isempty(filter!(!is_mark, node.args)), block.nodes)
    end
    return Base.Experimental.generate_opaque_closure(types, result, result, write_code(blocks, arguments, result, lines), length(arguments) - 1, false)
end
