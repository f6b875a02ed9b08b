# LoopTune.toml: the winners, beside the project. docs/julia.md describes the format.

const STORE_VERSION = 2

"""
One way to compile a method. Either Julia compiles it with `hints`, by the number of the loop in the source, or looptune
compiles its nests with `clauses`, by the mark of the loop. Each nest that is compiled has an entry, which may be empty.
"""
Base.@kwdef struct Variant
    hints::Dict{Int,Tuple} = Dict{Int,Tuple}()
    clauses::Dict{Int,String} = Dict{Int,String}()
    "A digest of the nests that `clauses` are for."
    compiled::String = ""
    "What its guards test, in words."
    condition::String = ""
    classes::Vector{String} = String[]
end

is_compiled(variant::Variant)::Bool = !isempty(variant.clauses)
identity_of(variant::Variant)::Tuple = (variant.hints, variant.clauses)

"The variant of one specialisation of one method, as measured in one Julia on one kind of CPU."
struct Winner
    method::String
    code::String
    types::String
    cpu::String
    julia::String
    variant::Variant
    speedup::NTuple{3,Float64}
    "The error that was accepted of it, if it reorders floating point."
    tolerance::Float64
end

this_julia()::String = "$(VERSION.major).$(VERSION.minor), LLVM $(Base.libllvm_version.major)"

"The compile target, if one is given, and otherwise this machine's CPU."
function this_cpu()::String
    target = unsafe_string(Base.JLOptions().cpu_target)
    # JULIA_CPU_TARGET reaches only the process that precompiles, whose code the tuning Julia then loads.
    for_image = Base.generating_output() && target == get(ENV, "JULIA_CPU_TARGET", nothing)
    return target == "native" || for_image ? Sys.CPU_NAME : target
end

applies(winner::Winner, method::String, code::String)::Bool =
    (winner.method, winner.code, winner.cpu, winner.julia) == (method, code, this_cpu(), this_julia())

"In a package's own folder, and for other code beside the active project."
function store_file(mod::Module)::String
    folder = something(pkgdir(mod), dirname(something(Base.active_project(), joinpath(pwd(), ""))))
    return joinpath(folder, "LoopTune.toml")
end

function read_table(file::String)::Dict{String,Any}
    isfile(file) || return Dict{String,Any}("version" => 1)
    table = TOML.tryparse(String(chopprefix(read(file, String), "\ufeff")))
    if table isa TOML.ParserError
        table.filepath = file
        throw(table)
    end
    return table
end

function variant_of(entry::Dict{String,Any})::Variant
    if !haskey(entry, "compiled")
        return Variant(; hints=Dict{Int,Tuple}(parse(Int, loop) => parse_hint(text) for (loop, text) in entry["loops"]), classes=entry["classes"])
    end
    clauses = Dict{Int,String}()
    for (loop, text) in entry["loops"]
        numbers = match(r"^([1-9]\d{0,2})\.([1-9]\d{0,2})$", loop)
        numbers === nothing && throw(ArgumentError("not the number of a nest and of a loop in it: $loop"))
        clauses[parse(Int, numbers[1])*MARKS_PER_NEST+parse(Int, numbers[2])] = text
    end
    isempty(clauses) && throw(ArgumentError("it has no loop"))
    return Variant(; clauses, compiled=entry["compiled"], condition=get(entry, "when", ""), classes=entry["classes"])
end

function entry_of(winner::Winner)::Dict{String,Any}
    variant, figures, loops = winner.variant, round.(winner.speedup; digits=2), Dict{String,Any}()
    foreach(each -> loops[string(each.first)] = spell(each.second), collect(variant.hints))
    foreach(each -> loops[join(divrem(each.first, MARKS_PER_NEST), '.')] = each.second, collect(variant.clauses))
    entry = Dict{String,Any}("method" => winner.method, "code" => winner.code, "types" => winner.types, "cpu" => winner.cpu, "julia" => winner.julia,
                             "classes" => variant.classes, "speedup" => figures[1], "interval" => [figures[2], figures[3]], "loops" => loops)
    winner.tolerance > 0 && (entry["tolerance"] = winner.tolerance)
    is_compiled(variant) && (entry["compiled"] = variant.compiled)
    isempty(variant.condition) || (entry["when"] = variant.condition)
    return entry
end

function read_store(file::String)::Vector{Winner}
    table = read_table(file)
    # A user may have started the file with only the command line's settings.
    version = get(table, "version", keys(table) == Set(["slurm"]) ? 1 : nothing)
    version isa Int && version >= 1 || error("$file does not begin with a version")
    version <= STORE_VERSION || error("$file has version $version, from a newer LoopTune; this one reads up to $STORE_VERSION")
    return map(enumerate(get(table, "winner", []))) do (number, entry)
        try
            Winner(entry["method"], entry["code"], entry["types"], entry["cpu"], entry["julia"], variant_of(entry),
                   (entry["speedup"], entry["interval"]...), get(entry, "tolerance", 0.0))
        catch problem
            error("$file: winner $number is damaged: $(first(split(sprint(showerror, problem), '\n')))")
        end
    end
end

function write_store(file::String, winners::Vector{Winner})::Nothing
    entries = map(entry_of, sort(winners; by=each -> (each.method, each.code, each.types, each.cpu, each.julia)))
    # The file has the lowest version that can hold it.
    version = any(each -> is_compiled(each.variant), winners) ? 2 : 1
    mkpath(dirname(file))
    real = ispath(file) ? realpath(file) : file
    temporary = "$real.$(getpid())"
    table = merge(read_table(file), Dict{String,Any}("version" => version, "winner" => entries))
    open(io -> TOML.print(io, table; sorted=true), temporary, "w")
    Base.rename(temporary, real)
    return nothing
end
