# LoopTune.toml: the winners, beside the project. docs/languages.md describes the format.

const STORE_VERSION = 1

"The hints of one specialisation of one method, as measured in one Julia on one kind of CPU."
struct Winner
    method::String
    code::String
    types::String
    cpu::String
    julia::String
    hints::Dict{Int,Tuple}
    classes::Vector{String}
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
    isfile(file) || return Dict{String,Any}("version" => STORE_VERSION)
    table = TOML.tryparse(String(chopprefix(read(file, String), "\ufeff")))
    if table isa TOML.ParserError
        table.filepath = file
        throw(table)
    end
    return table
end

function read_store(file::String)::Vector{Winner}
    table = read_table(file)
    # A user may have started the file with only the command line's settings.
    version = get(table, "version", keys(table) == Set(["slurm"]) ? 1 : nothing)
    version isa Int && version >= 1 || error("$file does not begin with a version")
    version <= STORE_VERSION || error("$file has version $version, from a newer LoopTune; this one reads up to $STORE_VERSION")
    return map(enumerate(get(table, "winner", []))) do (number, entry)
        try
            hints = Dict{Int,Tuple}(parse(Int, loop) => parse_hint(text) for (loop, text) in entry["loops"])
            Winner(entry["method"], entry["code"], entry["types"], entry["cpu"], entry["julia"], hints, entry["classes"],
                   (entry["speedup"], entry["interval"]...), get(entry, "tolerance", 0.0))
        catch problem
            error("$file: winner $number is damaged: $(first(split(sprint(showerror, problem), '\n')))")
        end
    end
end

function write_store(file::String, winners::Vector{Winner})::Nothing
    entries = map(sort(winners; by=each -> (each.method, each.code, each.types, each.cpu, each.julia))) do each::Winner
        figures = round.(each.speedup; digits=2)
        Dict((each.tolerance > 0 ? ["tolerance" => each.tolerance] : [])...,
             "method" => each.method, "code" => each.code, "types" => each.types, "cpu" => each.cpu, "julia" => each.julia,
             "classes" => each.classes, "speedup" => figures[1], "interval" => [figures[2], figures[3]],
             "loops" => Dict(string(loop) => spell(hint) for (loop, hint) in each.hints))
    end
    mkpath(dirname(file))
    real = ispath(file) ? realpath(file) : file
    temporary = "$real.$(getpid())"
    table = merge(read_table(file), Dict{String,Any}("version" => STORE_VERSION, "winner" => entries))
    open(io -> TOML.print(io, table; sorted=true), temporary, "w")
    Base.rename(temporary, real)
    return nothing
end
