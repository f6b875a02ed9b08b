# The machine code of a variant's nests. looptune compiles it from the method as it is now, so a project's files hold
# only hints. It is kept in the depot, under a digest of all that it depends on.
#
# Nothing here yields to another task, since it may run inside any call of a tuned method.

function looptune()::String
    named = get(ENV, "LOOPTUNE", "")
    isempty(named) || return named
    # The package lies in an installation's share/looptune, or in a checkout's client.
    above = dirname(dirname(dirname(@__DIR__)))
    places = (something(Sys.which("looptune"), ""), joinpath(dirname(above), "bin", "looptune"), joinpath(above, "build", "bin", "looptune"))
    at = findfirst(isfile, places)
    at === nothing && error("there is no looptune on the PATH; install it, or name it in the variable LOOPTUNE")
    return places[at]
end

function worker()::String
    found = Sys.which(looptune())
    found === nothing && error("LOOPTUNE names $(looptune()), which is no program")
    return joinpath(dirname(realpath(found)), "looptune-worker")
end

"A variant that looptune does not compile, and why."
struct Declined <: Exception
    reason::String
end

Base.showerror(io::IO, problem::Declined)::Nothing = print(io, problem.reason)

function library_file(variant::Variant)::String
    program = stat(worker())
    parts = (name_of(variant), Sys.CPU_NAME, ccall(:jl_get_cpu_features, Any, ())::String, string(program.size), string(program.mtime))
    return joinpath(DEPOT_PATH[1], "looptune", bytes2hex(sha256(join(parts, '\n')))[1:32] * ".so")
end

function name_of(variant::Variant)::Symbol
    clauses = String["$mark $(variant.clauses[mark])" for mark in sort!(collect(keys(variant.clauses)))]
    return Symbol(bytes2hex(sha256(join(vcat(variant.compiled, clauses, variant.classes), '\n')))[1:32])
end

"Runs a program to its end, and returns all that it printed."
function output_of(words::Vector{String}, input::String, folder::String)::String
    given, printed = joinpath(folder, "input"), joinpath(folder, "output")
    write(given, input)
    line = "$(Base.shell_escape_posixly(words...)) <$(Base.shell_escape_posixly(given)) >$(Base.shell_escape_posixly(printed)) 2>&1"
    @ccall gc_safe = true system(line::Cstring)::Cint
    return read(printed, String)
end

"""
Compiles the nests into their library. The variant's `clauses` may be in any spelling; returns it with them as
`LoopTune.toml` has them. Throws `Declined`.
"""
function compile_library(cut::Outlined, variant::Variant)::Variant
    marks = sort!(collect(keys(variant.clauses)))
    request = (nests=cut.texts, hints=NamedTuple[(; mark, text=variant.clauses[mark]) for mark in marks],
               reassoc="reassoc" in variant.classes, ivdep="ivdep" in variant.classes)
    folder = mktempdir(mkpath(joinpath(DEPOT_PATH[1], "looptune")); cleanup=false)
    try
        printed = output_of([worker(), "julia"], to_json(request), folder)
        (startswith(printed, "{") && endswith(printed, "}\n")) || throw(Declined("$(worker()) failed: $(first(split(printed, '\n')))"))
        reply = from_json(printed)::Dict{String,Any}
        haskey(reply, "error") && throw(Declined(reply["error"]))
        spelled = Variant(variant.hints, Dict{Int,String}(zip(marks, reply["clauses"])), cut.digest, variant.condition, variant.classes)

        object, library, linker = joinpath(folder, "nests.o"), joinpath(folder, "nests.so"), Base.Linking.ld()
        write(object, base64decode(reply["object"]::String))
        search_path = filter(startswith("LD_LIBRARY_PATH="), something(linker.env, String[]))
        printed = output_of(vcat("env", search_path, linker.exec, "-shared", "-Bsymbolic", "--eh-frame-hdr", "-o", library, object), "", folder)
        isfile(library) || error("Julia's linker failed: $printed")
        Base.rename(library, library_file(spelled))
        return spelled
    finally
        rm(folder; recursive=true)
    end
end

"The address of each nest, which is compiled first if it must be. Throws `Declined`."
function load_library(cut::Outlined, variant::Variant)::Vector{Ptr{Cvoid}}
    variant.compiled == cut.digest || throw(Declined("the method, or something that it calls, has changed"))
    file = library_file(variant)
    library = isfile(file) ? dlopen(file, Base.Libc.Libdl.RTLD_NOW; throw_error=false) : nothing
    if library === nothing
        made = library_file(compile_library(cut, variant))
        # Clauses that were edited by hand may be spelled otherwise.
        made == file || Base.rename(made, file)
        library = try
            dlopen(file, Base.Libc.Libdl.RTLD_NOW)
        catch problem
            problem isa ErrorException ? throw(Declined(last(split(problem.msg, ": "; limit=2)))) : rethrow()
        end
    end
    return Ptr{Cvoid}[dlsym(library, "looptune.nest.julia.nest.$(nest.number)") for nest in cut.nests]
end
